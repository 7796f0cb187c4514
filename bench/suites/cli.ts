import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeCommand } from "../../test/support/resp.ts";
import { MERZDB_BIN } from "../../test/support/servers.ts";
import { VALUE } from "../strings.ts";
import type { Context, Suite } from "../suite.ts";

const KEY_COUNT = 1_000_000;
const TOOLS = { "merzdb cli": [process.execPath, MERZDB_BIN, "cli"], "redis-cli": ["redis-cli"] };

async function timeMs([file, ...args]: string[], inputPath: string): Promise<number> {
  const input = openSync(inputPath, "r");
  const startMs = performance.now();
  const [status] = await once(spawn(file, args, { stdio: [input, "ignore", "inherit"] }), "exit");
  closeSync(input);
  if (status !== 0) throw new Error(`${file} ${args.join(" ")} exited with ${status}`);
  return performance.now() - startMs;
}

async function loadThenScan({ start, scaled }: Context): Promise<Record<string, number>> {
  const count = scaled(KEY_COUNT);
  const input = Array.from({ length: count }, (_, i) => encodeCommand(["SET", `key:${i}`, VALUE])).join("");
  const figures: Record<string, number> = {};
  for (const [name, program] of Object.entries(TOOLS)) {
    const server = await start();
    const inputPath = join(server.dir, "input.resp");
    writeFileSync(inputPath, input);
    for (const mode of ["--pipe", "--bigkeys"]) {
      figures[`${name} ${mode}, ms`] = await timeMs([...program, "-p", String(server.port), mode], inputPath);
    }
    if ((await (await server.connect()).call("DBSIZE")) !== count) throw new Error(`${name} did not load every key`);
  }
  return figures;
}

export default {
  title: "The command line on a million keys",
  target: "--pipe and --bigkeys take at most 1.5x redis-cli's time on the same server",
  measurements: [{ name: "--pipe and --bigkeys", measure: loadThenScan }],
} satisfies Suite;
