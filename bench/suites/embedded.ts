import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Context, Suite } from "../suite.ts";

const PROBE = fileURLToPath(new URL("../embedded-probe.js", import.meta.url));

async function measure({ start, seconds }: Context): Promise<Record<string, number>> {
  const { port } = await start();
  const { stdout } = await promisify(execFile)(process.execPath, [PROBE, String(port), String(seconds)]);
  return JSON.parse(stdout);
}

export default {
  title: "Embedded merzdb, beside each server over TCP",
  target: "50 ms to import, 2 ms and 1 MB an instance, a million calls a second, ioredis at 2x its speed over TCP",
  measurements: [{ name: "sequential calls", measure }],
} satisfies Suite;
