// An HTTP front with one auto-pipelined Lua call per request.
// Usage: node front.js PORT
import { readFileSync } from 'node:fs';
import { QUEUE, connectRedis } from './connect.js';
import { serve } from './serve.js';

const redis = connectRedis({ enableAutoPipelining: true });
redis.defineCommand('admit', { numberOfKeys: 4, lua: readFileSync(new URL('gate.lua', import.meta.url), 'utf8') });

serve(process.argv[2], async (intent) => {
  const { id, user_id, goods_id, quantity } = intent;
  const [status, position] = await redis.admit(QUEUE, 'peer:marks', 'peer:stock', '{orderq}:stats',
    id, user_id, goods_id, quantity, JSON.stringify(intent));
  return { id, status, position };
});
