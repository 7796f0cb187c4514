// Fails when a file imports from a higher layer, or when the engine's layers reach for I/O.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";

/** Lowest first. Names on one row may not import each other. */
const LAYERS = [
  ["version.ts"],
  ["memory", "lua"],
  ["protocol", "structures"],
  ["rdb"],
  ["settings", "types"],
  ["keyspace"],
  ["engine"],
  ["commands"],
  ["persistence"],
  ["tls"],
  ["replication"],
  ["cluster"],
  ["server"],
  ["modules"],
  ["features.ts"],
  ["embed"],
  ["index.ts"],
  ["client"],
  ["cli", "console", "recipes"],
  ["bin"],
];
const IO_MODULE = /^node:(fs|net|tls|https?|dns|os|child_process|worker_threads|timers)(\/|$)/;

const rankOf = (name) => LAYERS.findIndex((row) => row.includes(name));
const faults = [];

for (const file of readdirSync("src", { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  const layer = file.split(sep)[0];
  if (rankOf(layer) < 0) faults.push(`src/${file} is in no layer`);
  for (const [, target] of readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\(?\s*)"([^"]+)"/g)) {
    if (IO_MODULE.test(target) && rankOf(layer) <= rankOf("commands")) faults.push(`src/${file} does I/O: ${target}`);
    if (!target.startsWith(".")) continue;
    const targetLayer = join(dirname(file), target).split(sep)[0];
    if (targetLayer !== layer && rankOf(targetLayer) >= rankOf(layer)) faults.push(`src/${file} imports ${target}`);
  }
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length === 0 ? 0 : 1;
