// Writes the declarations that the public entry points reach, once for `import` and once for `require`.
import { execSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const ALL = "dist/types/all";
const RELATIVE_IMPORT = /(?<=["'])(\.[^"']*)\.ts(?=["'])/g;

export function buildTypes(entryPoints) {
  rmSync("dist/types", { recursive: true, force: true });
  execSync(`npx tsc -p tsconfig.types.json --outDir ${ALL}`, { stdio: "inherit" });
  const reached = new Set(entryPoints.map((path) => relative("src", path).replace(/\.ts$/, "")));
  for (const name of reached) {
    const text = readFileSync(`${ALL}/${name}.d.ts`, "utf8");
    for (const [, target] of text.matchAll(RELATIVE_IMPORT)) reached.add(join(dirname(name), target));
    for (const format of ["import", "require"]) {
      const path = `dist/types/${format}/${name}.d.ts`;
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text.replace(RELATIVE_IMPORT, "$1.js"));
    }
  }
  writeFileSync("dist/types/require/package.json", '{ "type": "commonjs" }\n');
  rmSync(ALL, { recursive: true });
}
