// Bundles `merzdb cli`, `merzdb cluster`, `merzdb backup`, `merzdb console`, its page and the metrics endpoint, apart from the server so that it starts without them.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** What the bundles of the server and for browsers include. */
const BROWSER_LIBRARIES = ["buffer", "base64-js", "ieee754", "crc-32", "pathe"].map((name) => `node_modules/${name}`);
const SERVER_LIBRARIES = ["node_modules/@noble/hashes", "node_modules/fastest-levenshtein", "node_modules/signal-exit"];

function licenceNotices(inputs) {
  const packages = new Set(inputs.flatMap((path) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []));
  const notices = [...packages].sort().map((name) => {
    const folder = `node_modules/${name}`;
    const file = readdirSync(join(ROOT, folder)).find((each) => /^licen[cs]e/i.test(each));
    const text = readFileSync(join(ROOT, folder, file), "utf8");
    return `${name}\n\n${text.trim()}\n`;
  });
  return `merzdb includes these libraries.\n\n${notices.join("\n----\n\n")}`;
}

export async function buildTools(outdir = join(ROOT, "dist")) {
  const common = { absWorkingDir: ROOT, bundle: true, minify: true, metafile: true, logLevel: "warning" };
  const page = await build({
    ...common,
    entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((name) => `src/console/page/${name}`),
    outdir,
    write: false,
    loader: { ".html": "copy", ".svg": "copy" },
    format: "esm",
    target: "es2022",
  });
  // Inside the code, the page goes along when a program that calls `db.console()` is bundled.
  const pageFiles = page.outputFiles.map(({ path, text }) => [basename(path), text]);
  const tools = await build({
    ...common,
    entryPoints: {
      cli: "src/cli/main.ts",
      console: "src/console/main.ts",
      cluster: "src/bin/cluster.ts",
      backup: "src/bin/backup.ts",
      metrics: "src/server/metrics.ts",
    },
    outdir,
    outExtension: { ".js": ".cjs" },
    platform: "node",
    target: "node20.19",
    define: { PAGE_FILES: JSON.stringify(Object.fromEntries(pageFiles)) },
  });
  const inputs = [page, tools].flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(
    join(outdir, "tools.LICENSES.txt"),
    licenceNotices([...inputs, ...SERVER_LIBRARIES, ...BROWSER_LIBRARIES]),
  );
}
