// An HTTP front with one auto-pipelined Lua call per request.
// Usage: node front.js PORT
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { QUEUE, connectRedis } from './connect.js';

const HTTP_STATUS = { queued: 202, invalid: 400, sold_out: 409, conflict: 422 };
const redis = connectRedis({ enableAutoPipelining: true });
redis.defineCommand('admit', { numberOfKeys: 4, lua: readFileSync(new URL('gate.lua', import.meta.url), 'utf8') });

async function admit(body) {
  const { id, user_id, goods_id, quantity = 1 } = JSON.parse(body);
  if (!id || !user_id || !goods_id || !Number.isInteger(quantity) || quantity < 1) return { id, status: 'invalid' };
  const [status, position] = await redis.admit(QUEUE, 'peer:marks', 'peer:stock', '{orderq}:stats',
    id, user_id, goods_id, quantity, JSON.stringify({ id, user_id, goods_id, quantity }));
  return { id, status, position };
}

createServer((request, response) => {
  let body = '';
  request.setEncoding('utf8');
  request.on('data', (chunk) => { body += chunk; });
  request.on('end', async () => {
    const reply = await admit(body);
    const text = JSON.stringify(reply);
    response.writeHead(HTTP_STATUS[reply.status],
      { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(text) });
    response.end(text);
  });
}).listen(Number(process.argv[2]), '127.0.0.1');
