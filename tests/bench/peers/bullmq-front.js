// An HTTP front that adds a BullMQ job for each request, and waits for bullmq.js to finish it.
// Usage: node bullmq-front.js PORT
import { Queue, QueueEvents } from 'bullmq';
import { connectRedis } from './connect.js';
import { serve } from './serve.js';

const WAIT_MS = 10000;
const queue = new Queue('orders', { connection: connectRedis({ enableAutoPipelining: true }) });
const events = new QueueEvents('orders', { connection: connectRedis({ maxRetriesPerRequest: null }) });
queue.setMaxListeners(0);
events.setMaxListeners(0);
await events.waitUntilReady();

serve(process.argv[2], async (intent) => {
  const job = await queue.add('order', { ...intent, queued_at: Date.now() }, { jobId: intent.id });
  await job.waitUntilFinished(events, WAIT_MS);
  return { id: intent.id, status: 'accepted' };
});
