// Installs the runtimes from npm, unless they are there. CI runs this first, so that no test waits for the download.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const { arch } = process;
const PACKAGES = {
  node20: [`node-linux-${arch}`, "20.20.2"],
  node22: [`node-linux-${arch}`, "22.24.0"],
  node24: [`node-linux-${arch}`, "24.24.0"],
  node26: [`node-linux-${arch}`, "26.15.1"],
  bun: [`@oven/bun-linux-${arch === "arm64" ? "aarch64" : arch}`, "1.5.0"],
  deno: [`@deno/linux-${arch}-glibc`, "2.9.10"],
};
const HOME = resolve(process.env.RUNTIMES_DIR ?? "node_modules/.cache/merzdb-runtimes");

export const binary = (alias, path = "bin/node") => join(HOME, "node_modules", alias, path);

function isInstalled([alias, [, version]]) {
  const manifest = binary(alias, "package.json");
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).version === version;
}

const entries = Object.entries(PACKAGES);
if (!entries.every(isInstalled)) {
  const dependencies = Object.fromEntries(entries.map(([alias, [name, version]]) => [alias, `npm:${name}@${version}`]));
  mkdirSync(HOME, { recursive: true });
  writeFileSync(join(HOME, "package.json"), JSON.stringify({ dependencies }));
  const flags = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", "--prefix", HOME, ...flags], { cwd: HOME });
}
