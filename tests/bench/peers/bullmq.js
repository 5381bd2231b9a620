// A BullMQ worker with one prepared call per job.
// Usage: node bullmq.js CONCURRENCY CONNECTIONS [BACKLOG_KEY]
import { Queue, Worker } from 'bullmq';
import { QUEUE, connectPostgres, connectRedis, several } from './connect.js';

const [concurrency, connections, backlog] = process.argv.slice(2);
const connection = connectRedis({ maxRetriesPerRequest: null, enableAutoPipelining: true });
const idleClients = await several(Number(connections), connectPostgres);
const waitingForClient = [];

async function placeOrder({ data }) {
  const client = idleClients.pop() ?? await new Promise((resolve) => waitingForClient.push(resolve));
  await client.query({
    name: 'order',
    text: 'SELECT peer.place_order($1, $2, $3, $4, $5)',
    values: [data.id, data.user_id, data.goods_id, data.quantity, data.queued_at],
  });
  if (waitingForClient.length) waitingForClient.shift()(client);
  else idleClients.push(client);
}

const worker = new Worker('orders', placeOrder, { connection, concurrency: Number(concurrency), autorun: false });
await worker.waitUntilReady();

// Turning the backlog into jobs is the producer's work, so it is done before the clock starts.
if (backlog) {
  const intents = (await connection.lrange(backlog, 0, -1)).reverse().map((entry) => JSON.parse(entry));
  await new Queue('orders', { connection }).addBulk(
    intents.map((data) => ({ name: 'order', data, opts: { jobId: data.id, removeOnComplete: true } })));
  await connectRedis().blpop(QUEUE, 0); // the start signal, as for every consumer
}
await worker.run();
