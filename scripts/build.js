// Bundles the package into dist/. With --types it also writes the declarations.
import { execSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { build } from "esbuild";
import { buildTools } from "./build-tools.js";

const LIBRARIES = { index: "src/index.ts", recipes: "src/recipes/index.ts" };

const common = { bundle: true, platform: "node", target: "node20.19", outdir: "dist", outExtension: { ".js": ".cjs" } };
await Promise.all([
  // minifySyntax inlines constants across files. Names stay, for profiles and stack traces.
  build({ ...common, entryPoints: { ...LIBRARIES, server: "src/bin/server.ts" }, minifySyntax: true }),
  build({ ...common, entryPoints: { merzdb: "src/bin/merzdb.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  buildTools(),
]);

// One CommonJS copy serves `import` too, so that Jest can load it and a process never holds two.
const require = createRequire(import.meta.url);
for (const name of Object.keys(LIBRARIES)) {
  const names = Object.keys(require(`../dist/${name}.cjs`)).join(", ");
  const load = `createRequire(import.meta.url)("./${name}.cjs")`;
  writeFileSync(
    `dist/${name}.js`,
    `import { createRequire } from "node:module";\nexport const { ${names} } = ${load};\n`,
  );
}

if (process.argv.includes("--types")) {
  rmSync("dist/types", { recursive: true, force: true });
  execSync("npx tsc -p tsconfig.types.json", { stdio: "inherit" });
  for (const file of readdirSync("dist/types/import", { recursive: true }).filter((name) => name.endsWith(".d.ts"))) {
    const path = `dist/types/import/${file}`;
    writeFileSync(path, readFileSync(path, "utf8").replace(/(["']\.[^"']*)\.ts(["'])/g, "$1.js$2"));
  }
  cpSync("dist/types/import", "dist/types/require", { recursive: true });
  writeFileSync("dist/types/require/package.json", '{ "type": "commonjs" }\n');
}
