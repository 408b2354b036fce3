// Serves a folder on loopback: node serve.js FOLDER [PORT]

import { once } from "node:events";
import { createServer } from "node:http";
import sirv from "sirv";

// Returns the server and its address. Port 0 is any free one.
export async function serve(folder, port = 0) {
  const server = createServer(sirv(folder, { dev: true })).listen(port, "127.0.0.1");
  await once(server, "listening");
  return { server, address: `http://127.0.0.1:${server.address().port}/` };
}

if (import.meta.main) {
  const { address } = await serve(process.argv[2], Number(process.argv[3] ?? 8080));
  console.log(`Open ${address}`);
}
