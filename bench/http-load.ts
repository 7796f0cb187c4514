// A load on the REST API.
import { once } from "node:events";
import { connect } from "node:net";
import { freePort } from "../test/support/ports.ts";
import type { Server } from "../test/support/servers.ts";
import { cpuSeconds } from "./usage.ts";

const CONNECTIONS = 32;
/** It ends a long response, which has no length. */
const LAST_CHUNK = "\r\n0\r\n\r\n";
/** As @upstash/redis sends them. */
const HEADERS = { authorization: "Bearer token", "content-type": "application/json", "upstash-encoding": "base64" };

/** Gives the API's port, or undefined for a peer, which has none. */
export async function openApi(server: Server): Promise<number | undefined> {
  const client = await server.connect();
  if (!String(await client.call("INFO", "server")).includes("merzdb_version")) return undefined;
  const port = await freePort();
  await client.call("CONFIG", "SET", "http-token", "token", "http-port", port);
  return port;
}

export async function post(port: number, path: string, body: string): Promise<string> {
  const reply = await (
    await fetch(`http://127.0.0.1:${port}${path}`, { method: "POST", headers: HEADERS, body })
  ).text();
  if (reply.includes('"error"')) throw new Error(reply);
  return reply;
}

export function encodePost(path: string, body: string): Buffer {
  const fields = Object.entries({ host: "127.0.0.1", ...HEADERS, "content-length": Buffer.byteLength(body) });
  return Buffer.from([`POST ${path} HTTP/1.1`, ...fields.map((each) => each.join(": ")), "", body].join("\r\n"));
}

/** Each connection has one request under way. */
async function send(port: number, request: Buffer, count: number): Promise<void> {
  let unsent = count;
  const drive = async (): Promise<void> => {
    const socket = connect({ port, host: "127.0.0.1", noDelay: true });
    const next = (): unknown => (unsent-- > 0 ? socket.write(request) : socket.destroy());
    let missingBytes = 0;
    let tail = "";
    socket.on("data", (chunk: Buffer) => {
      if (missingBytes === 0) {
        const head = chunk.toString("latin1", 0, chunk.indexOf("\r\n\r\n") + 4);
        if (!head.startsWith("HTTP/1.1 200 ")) return void socket.destroy(new Error(`An unexpected response: ${head}`));
        missingBytes = head.length + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? Infinity);
      }
      missingBytes -= chunk.length;
      if (missingBytes === Infinity) {
        tail = (tail + chunk.subarray(-LAST_CHUNK.length).toString("latin1")).slice(-LAST_CHUNK.length);
        if (tail === LAST_CHUNK) missingBytes = 0;
      }
      if (missingBytes === 0) next();
    });
    next();
    await once(socket, "close");
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, drive));
}

/** After as many requests again, for the compiler. */
export async function cpuMicroseconds(pid: number, port: number, request: Buffer, count: number): Promise<number> {
  await send(port, request, count);
  const before = cpuSeconds(pid);
  await send(port, request, count);
  return ((cpuSeconds(pid) - before) / count) * 1e6;
}
