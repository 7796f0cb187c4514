import { fileURLToPath } from "node:url";
import { eventually } from "../../test/support/eventually.ts";
import { startRedis } from "../../test/support/servers.ts";
import { cpuMicroseconds, encodePost, openApi, post } from "../http-load.ts";
import { VALUE } from "../strings.ts";
import type { Context, Measurement, Suite } from "../suite.ts";

const BARE = fileURLToPath(new URL("../http-floor.cjs", import.meta.url));
const DOCUMENT = JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, name: VALUE, isActive: true })));

function beside(name: string, path: string, commands: unknown[], count: number): Measurement {
  const body = JSON.stringify(commands);
  const request = encodePost(path, body);

  async function measure({ start, scaled }: Context): Promise<Record<string, number>> {
    const server = await start();
    const port = await openApi(server);
    if (port === undefined) return {};
    await (await server.connect()).call("MSET", "small", VALUE, "large", DOCUMENT);
    const reply = await post(port, path, body);
    const own = await cpuMicroseconds(server.pid, port, request, scaled(count));

    const wrapper = ["taskset", "-c", "0", process.execPath];
    const bare = await startRedis(["--reply-bytes", reply.length], { binary: BARE, wrapper, wait: false });
    try {
      await eventually(() => post(bare.port, path, body));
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
