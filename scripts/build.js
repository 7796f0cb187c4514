// Bundles the package into dist/. With --types it also writes the declarations.

import { build } from "esbuild";
import { buildBrowser } from "./build-browser.js";
import { buildEngine, outlinedSources } from "./build-engine.js";
import { buildEntries, RUNNER_SOURCES } from "./build-entries.js";
import { buildKernels } from "./build-kernels.js";
import { buildTools } from "./build-tools.js";
import { buildTypes } from "./build-types.js";

const LIBRARIES = { index: "src/index.ts", recipes: "src/recipes/index.ts", testing: "src/testing/index.ts" };

await buildKernels();
const sources = await outlinedSources();

const common = { bundle: true, platform: "node", target: "node20.19", outdir: "dist", outExtension: { ".js": ".cjs" } };
await Promise.all([
  buildBrowser(sources),
  buildEngine(sources, {
    index: LIBRARIES.index,
    testing: LIBRARIES.testing,
    server: "src/bin/server.ts",
    restore: "src/bin/restore.ts",
  }),
  build({ ...common, entryPoints: { recipes: LIBRARIES.recipes }, minifySyntax: true }),
  build({ ...common, entryPoints: { merzdb: "src/bin/merzdb.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  build({ ...common, entryPoints: { "test-child": "src/testing/child.ts" } }),
  buildTools(),
]);

buildEntries(Object.keys(LIBRARIES));

if (process.argv.includes("--types")) buildTypes([LIBRARIES.index, LIBRARIES.recipes, ...RUNNER_SOURCES]);
