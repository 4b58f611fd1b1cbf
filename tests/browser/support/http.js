import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** Serves on a free loopback port. `answer` gets `{ method, url, headers, body }`, and gives `{ status, headers, body }`. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    // A client that is killed mid-request is part of some tests.
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const answered = await answer({ method, url: new URL(request.url, `http://${headers.host}`), headers, body });
    response.writeHead(answered.status ?? 200, answered.headers).end(answered.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { port, url: `http://127.0.0.1:${port}`, stop };
}

export const json = (value, status = 200) => ({
  status,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(value),
});
