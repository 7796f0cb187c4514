import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Context, Suite } from "../suite.ts";

const PROBE = fileURLToPath(new URL("../shared-probe.js", import.meta.url));

async function measure({ start, seconds, scaled }: Context): Promise<Record<string, number>> {
  const { port } = await start();
  const words = [port, seconds, 1, scaled(100_000), scaled(1_000_000)].map(String);
  return JSON.parse((await promisify(execFile)(process.execPath, [PROBE, ...words])).stdout);
}

export default {
  title: "A folder that four processes share, beside each server over TCP",
  target: "a takeover within a second, and calls as fast as over TCP",
  measurements: [{ name: "takeover and calls", measure }],
} satisfies Suite;
