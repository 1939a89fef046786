import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";

const PREFIX = "/behind/prefix";

/** Serves `target` beneath a path prefix and nowhere else. `urls` has all that was asked of it. */
export async function startProxy(target) {
  const { hostname: host, port } = new URL(target);
  const urls = [];
  const inner = ({ url }) => {
    urls.push(url);
    return url.startsWith(`${PREFIX}/`) && url.slice(PREFIX.length);
  };
  const server = createServer((asked, reply) => {
    const path = inner(asked);
    if (!path) return reply.writeHead(404).end();
    const onward = request({ host, port, path, method: asked.method, headers: asked.headers }, answer => {
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers));
    });
    asked.pipe(onward).on("error", () => reply.destroy());
    reply.on("close", () => reply.writableEnded || onward.destroy());
  });
  server.on("upgrade", (asked, near) => {
    const far = connect(port, host);
    const headers = Object.entries(asked.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    far.write(`GET ${inner(asked)} HTTP/1.1\r\n${headers.join("")}\r\n`);
    for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => to.destroy()).pipe(to);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}${PREFIX}/`, urls };
}
