// The peers find the servers where orderq does.
import Redis from 'ioredis';
import pg from 'pg';

export const QUEUE = 'orderq';

export const connectRedis = (options) => new Redis(process.env.ORDERQ_REDIS_URL, options);

export async function connectPostgres() {
  const client = new pg.Client(process.env.ORDERQ_POSTGRES_URL);
  await client.connect();
  return client;
}

export const several = (count, make) => Promise.all(Array.from({ length: count }, make));

// A harness that sends SIGTERM expects a clean exit.
process.on('SIGTERM', () => process.exit(0));
