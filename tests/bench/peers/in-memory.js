// A shop with no queue: requests gather in memory, and each free connection writes all of them in one statement.
// Usage: node in-memory.js PORT CONNECTIONS
import { readFileSync } from 'node:fs';
import { connectPostgres, several } from './connect.js';
import { serve } from './serve.js';

const COLUMNS = ['id', 'user_id', 'goods_id', 'quantity', 'queued_at'];
const text = readFileSync(new URL('batch.sql', import.meta.url), 'utf8');
const idleClients = await several(Number(process.argv[3]), connectPostgres);
let gathered = [];

async function write() {
  while (gathered.length && idleClients.length) {
    const batch = gathered;
    const client = idleClients.pop();
    gathered = [];
    await client.query({ name: 'batch', text, values: COLUMNS.map((column) => batch.map((intent) => intent[column])) });
    idleClients.push(client);
    for (const { id, resolve } of batch) resolve({ id, status: 'accepted' });
  }
}

serve(process.argv[2], ({ id, user_id, goods_id, quantity }) => new Promise((resolve) => {
  // After the rest of this turn's requests.
  if (gathered.push({ id, user_id, goods_id, quantity, queued_at: Date.now(), resolve }) === 1) setImmediate(write);
}));
