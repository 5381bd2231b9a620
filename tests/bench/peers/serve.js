// What the Node fronts share: an HTTP server that hands each valid intent to `answer`.
import { createServer } from 'node:http';

const BACKLOG = 4096;
const HTTP_STATUS = { accepted: 200, queued: 202, invalid: 400, sold_out: 409, conflict: 422 };

function send(response, reply) {
  const text = JSON.stringify(reply);
  response.writeHead(HTTP_STATUS[reply.status],
    { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(text) });
  response.end(text);
}

export function serve(port, answer) {
  createServer((request, response) => {
    let body = '';
    request.setEncoding('utf8');
    request.on('data', (chunk) => { body += chunk; });
    request.on('end', async () => {
      const { id, user_id, goods_id, quantity = 1 } = JSON.parse(body);
      const isValid = id && user_id && goods_id && Number.isInteger(quantity) && quantity > 0;
      send(response, isValid ? await answer({ id, user_id, goods_id, quantity }) : { id, status: 'invalid' });
    });
  }).listen(Number(port), '127.0.0.1', BACKLOG);
}
