// A loopback relay that puts a server some milliseconds away.
// Usage: node delay.js PORT SERVER_PORT ROUND_TRIP_MS
import net from 'node:net';

const [port, serverPort, delay] = process.argv.slice(2).map(Number);

net.createServer({ noDelay: true }, (client) => {
  const server = net.connect({ host: '127.0.0.1', port: serverPort, noDelay: true });
  const close = () => [client, server].forEach((socket) => socket.destroy());

  client.pipe(server);
  server.on('data', (chunk) => setTimeout(() => client.write(chunk), delay));
  for (const socket of [client, server]) socket.on('error', close).on('close', close);
}).listen(port, '127.0.0.1');
