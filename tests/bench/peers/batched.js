// The hand-batched consumer. It is not crash-safe and keeps no results.
// Usage: node batched.js LOOPS
import { readFileSync } from 'node:fs';
import { QUEUE, connectPostgres, connectRedis, several } from './connect.js';

const BATCH_SIZE = 1000;
const COLUMNS = ['id', 'user_id', 'goods_id', 'quantity', 'queued_at'];
const text = readFileSync(new URL('batch.sql', import.meta.url), 'utf8');

await several(Number(process.argv[2]), async () => {
  const postgres = await connectPostgres();
  const redis = connectRedis();
  for (;;) {
    const [, entries] = await redis.call('BLMPOP', 0, 1, QUEUE, 'RIGHT', 'COUNT', BATCH_SIZE);
    const intents = JSON.parse(`[${entries}]`);
    const values = COLUMNS.map((column) => intents.map((intent) => intent[column]));
    await postgres.query({ name: 'batch', text, values });
  }
});
