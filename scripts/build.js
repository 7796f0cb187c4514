// Bundles the package into dist/. With --types it also writes the declarations.

import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { build } from "esbuild";
import { buildBrowser } from "./build-browser.js";
import { buildEngine, featuresWithOutlines } from "./build-engine.js";
import { buildKernels } from "./build-kernels.js";
import { buildTools } from "./build-tools.js";
import { buildTypes } from "./build-types.js";

const LIBRARIES = { index: "src/index.ts", recipes: "src/recipes/index.ts" };

await buildKernels();
const features = await featuresWithOutlines();

const common = { bundle: true, platform: "node", target: "node20.19", outdir: "dist", outExtension: { ".js": ".cjs" } };
await Promise.all([
  buildBrowser(features),
  buildEngine(features, { index: LIBRARIES.index, server: "src/bin/server.ts", restore: "src/bin/restore.ts" }),
  build({ ...common, entryPoints: { recipes: LIBRARIES.recipes }, minifySyntax: true }),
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

if (process.argv.includes("--types")) buildTypes(Object.values(LIBRARIES));
