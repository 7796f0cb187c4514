import { once } from "node:events";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import { eventually } from "../../test/support/eventually.ts";
import { freePort } from "../../test/support/ports.ts";
import { startRedis } from "../../test/support/servers.ts";
import { VALUE } from "../strings.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { cpuSeconds } from "../usage.ts";

const BARE = fileURLToPath(new URL("../http-floor.cjs", import.meta.url));
const CONNECTIONS = 32;
/** As @upstash/redis sends them. */
const HEADERS = { authorization: "Bearer token", "content-type": "application/json", "upstash-encoding": "base64" };
const DOCUMENT = JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, name: VALUE, isActive: true })));

/** Each connection has one request under way. */
async function send(port: number, request: Buffer, count: number): Promise<void> {
  let unsent = count;
  const drive = async (): Promise<void> => {
    const socket = connect({ port, host: "127.0.0.1", noDelay: true });
    const next = (): unknown => (unsent-- > 0 ? socket.write(request) : socket.destroy());
    let missingBytes = 0;
    socket.on("data", (chunk: Buffer) => {
      if (missingBytes === 0) {
        const head = chunk.toString("latin1", 0, chunk.indexOf("\r\n\r\n") + 4);
        const length = /^HTTP\/1.1 200 .*content-length: (\d+)/is.exec(head)?.[1];
        if (length === undefined) return void socket.destroy(new Error(`An unexpected response: ${head}`));
        missingBytes = head.length + Number(length);
      }
      missingBytes -= chunk.length;
      if (missingBytes === 0) next();
    });
    next();
    await once(socket, "close");
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, drive));
}

/** After as many requests again, for the compiler. */
async function cpuMicroseconds(pid: number, port: number, request: Buffer, count: number): Promise<number> {
  await send(port, request, count);
  const before = cpuSeconds(pid);
  await send(port, request, count);
  return ((cpuSeconds(pid) - before) / count) * 1e6;
}

function beside(name: string, path: string, commands: unknown[], count: number): Measurement {
  const body = JSON.stringify(commands);
  const fields = Object.entries({ host: "127.0.0.1", ...HEADERS, "content-length": body.length });
  const request = Buffer.from(
    [`POST ${path} HTTP/1.1`, ...fields.map((each) => each.join(": ")), "", body].join("\r\n"),
  );

  async function measure({ start, scaled }: Context): Promise<Record<string, number>> {
    const server = await start();
    const client = await server.connect();
    if (!String(await client.call("INFO", "server")).includes("merzdb_version")) return {};
    const port = await freePort();
    await client.call("CONFIG", "SET", "http-token", "token", "http-port", port);
    await client.call("MSET", "small", VALUE, "large", DOCUMENT);
    const post = (to: number): Promise<Response> =>
      fetch(`http://127.0.0.1:${to}${path}`, { method: "POST", headers: HEADERS, body });
    const reply = await (await post(port)).text();
    if (reply.includes('"error"')) throw new Error(reply);
    const own = await cpuMicroseconds(server.pid, port, request, scaled(count));

    const wrapper = ["taskset", "-c", "0", process.execPath];
    const bare = await startRedis(["--reply-bytes", reply.length], { binary: BARE, wrapper, wait: false });
    try {
      await eventually(async () => (await post(bare.port)).text());
      const floor = await cpuMicroseconds(bare.pid, bare.port, request, scaled(count));
      return { "CPU per request, µs": own, "bare node:http, µs": floor, "times the bare server's": own / floor };
    } finally {
      await bare.stop("SIGKILL");
    }
  }
  return { name, measure };
}

const script = "redis.call('INCR', KEYS[1]) return {redis.call('PEXPIRE', KEYS[1], ARGV[1]), 10}";

export default {
  title: "The REST API, beside a node:http server that answers with a constant of the same size",
  target: "none; peers have no such API",
  measurements: [
    beside("GET", "/", ["get", "small"], 40_000),
    beside("SET", "/", ["set", "key", VALUE, "ex", 60], 40_000),
    beside("EVAL", "/", ["eval", script, 1, "limit", 60_000], 40_000),
    beside("a pipeline of 16 GETs", "/pipeline", Array(16).fill(["get", "small"]), 30_000),
    beside("a transaction of 4 INCRs", "/multi-exec", Array(4).fill(["incr", "count"]), 30_000),
    beside("GET of 100 KB", "/", ["get", "large"], 3000),
    beside("SET of 100 KB of plain text", "/", ["set", "key", "x".repeat(DOCUMENT.length)], 3000),
    beside("SET of 100 KB of JSON", "/", ["set", "key", DOCUMENT], 3000),
  ],
} satisfies Suite;
