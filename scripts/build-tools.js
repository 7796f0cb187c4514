// Bundles `merzdb cli`, `merzdb console` and the console's page, apart from the server so that it never loads them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Packages that are published without their licence file. */
const LICENCE_COPIES = { "@redis/client": "scripts/licences/node-redis.txt" };

function licenceNotices(inputs) {
  const packages = new Set(inputs.flatMap((path) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []));
  const notices = [...packages].sort().map((name) => {
    const text = readFileSync(join(ROOT, LICENCE_COPIES[name] ?? `node_modules/${name}/LICENSE`), "utf8");
    return `${name}\n\n${text.trim()}\n`;
  });
  return `The command line and the console include these libraries.\n\n${notices.join("\n----\n\n")}`;
}

export async function buildTools(outdir = join(ROOT, "dist")) {
  const common = { absWorkingDir: ROOT, bundle: true, minify: true, metafile: true, logLevel: "warning" };
  const results = await Promise.all([
    build({
      ...common,
      entryPoints: { cli: "src/cli/main.ts", console: "src/console/main.ts" },
      outdir,
      outExtension: { ".js": ".cjs" },
      platform: "node",
      target: "node20.19",
      define: { "import.meta.dirname": "__dirname" },
    }),
    build({
      ...common,
      entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((name) => `src/console/page/${name}`),
      outdir: join(outdir, "page"),
      loader: { ".html": "copy", ".svg": "copy" },
      format: "esm",
      target: "es2022",
    }),
  ]);
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(join(outdir, "tools.LICENSES.txt"), licenceNotices(inputs));
}
