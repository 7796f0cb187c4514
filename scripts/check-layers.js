// Fails when a file imports from a higher layer, when imports of values form a cycle, or when code that
// must also run in a browser reaches for Node.
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, sep } from "node:path";

/** Lowest first. Names on one row may not import each other. */
const LAYERS = [
  ["version.ts", "text-map.ts"],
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
  ["cluster", "http"],
  ["server"],
  ["modules"],
  ["features.ts"],
  ["client"],
  ["console"],
  ["embed", "browser"],
  ["index.ts"],
  ["cli", "playground", "recipes", "testing"],
  ["bin"],
];
const IMPORT = /^(?:import|export) (type )?(?:[^";]*? from )?"([^"]+)"|\bimport\("([^"]+)"\)/gm;
const COMMENT_OR_STRING = /\/\*[\s\S]*?\*\/|\/\/.*|"(?:[^"\\\n]|\\.)*"/g;

const layerOf = (file) => file.split(sep)[0];
const rankOf = (file) => LAYERS.findIndex((row) => row.includes(layerOf(file)));
const isPortable = (file) => rankOf(file) <= rankOf("commands") || layerOf(file) === "modules";
const faults = [];
/** The files whose values each file needs as it loads. */
const needs = new Map();

function checkFile(file) {
  const source = readFileSync(join("src", file), "utf8");
  const complain = (text) => faults.push(`src/${file} ${text}`);
  needs.set(file, []);
  if (rankOf(file) < 0) complain("is in no layer");
  if (isPortable(file) && /\bprocess\??\.\w/.test(source.replace(COMMENT_OR_STRING, ""))) complain("uses `process`");
  for (const [, isType, loaded, deferred] of source.matchAll(IMPORT)) {
    const name = loaded ?? deferred;
    if (isPortable(file) && isBuiltin(name)) complain(`imports from Node: ${name}`);
    if (!name.startsWith(".")) continue;
    const target = join(dirname(file), name);
    if (layerOf(target) !== layerOf(file) && rankOf(target) >= rankOf(file)) complain(`imports ${name}`);
    if (loaded && !isType) needs.get(file).push(target);
  }
}

const visited = new Set();

function findCycles(file, path) {
  if (path.includes(file)) faults.push(`a cycle of imports: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const target of needs.get(file) ?? []) findCycles(target, [...path, file]);
}

const files = readdirSync("src", { recursive: true }).filter((name) => /\.tsx?$/.test(name));
for (const file of files) checkFile(file);
for (const file of files) findCycles(file, []);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length === 0 ? 0 : 1;
