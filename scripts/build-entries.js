// Writes the small files that package.json names, around the bundles.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { transformSync } from "esbuild";
import { withoutRequiredBuiltins } from "./build-engine.js";

/** What the libraries reach beside the engine's bundle. */
const BUNDLED_APART = ["dist/recipes.cjs", "dist/console.cjs"];
/** Vitest itself can only be imported. */
const FORMATS_BY_RUNNER = { jest: ["esm", "cjs"], test: ["esm", "cjs"], vitest: ["esm"] };
const sourceOf = (runner) => `src/testing/${runner}.ts`;
export const RUNNER_SOURCES = Object.keys(FORMATS_BY_RUNNER).map(sourceOf);

/**
 * One CommonJS copy serves `import` too, so that Jest can load it and a process never holds two. Bundlers follow only a
 * plain import. Node scans a CommonJS file that is imported for its exports, which a file of one line spares it.
 */
function writeImportable(name) {
  const names = Object.keys(createRequire(import.meta.url)(`../dist/${name}.cjs`)).join(", ");
  writeFileSync(`dist/${name}.link.cjs`, `exports.library = require("./${name}.cjs");\n`);
  writeFileSync(
    `dist/${name}.js`,
    `import link from "./${name}.link.cjs";\nexport const { ${names} } = link.library;\n`,
  );
}

export function buildEntries(libraries) {
  for (const path of BUNDLED_APART) writeFileSync(path, withoutRequiredBuiltins(readFileSync(path, "utf8")));
  for (const name of libraries) writeImportable(name);
  for (const [runner, formats] of Object.entries(FORMATS_BY_RUNNER)) {
    for (const format of formats) {
      const extension = format === "esm" ? "js" : "cjs";
      const { code } = transformSync(readFileSync(sourceOf(runner), "utf8"), { loader: "ts", format });
      writeFileSync(`dist/${runner}.${extension}`, code.replace('"./index.ts"', `"./testing.${extension}"`));
    }
  }
}
