// Writes the playground, a static site, to the folder given or to playground/. It needs a built dist/.
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { withoutNode } from "./build-browser.js";

const outdir = resolve(process.argv[2] ?? "playground");

const inThePage = {
  name: "in-the-page",
  setup({ onResolve, onLoad }) {
    // The engine stays in its own files, whose parts load on first use.
    onResolve({ filter: /^\.\.\/index\.ts$/ }, () => ({ path: "./engine/index.js", external: true }));
    onLoad({ filter: /src[\\/]client[\\/].*\.ts$/ }, ({ path }) => ({
      contents: withoutNode(readFileSync(path, "utf8"), path),
      loader: "ts",
    }));
  },
};

await build({
  entryPoints: {
    main: "src/playground/main.ts",
    style: "src/playground/style.css",
    index: "src/playground/index.html",
    icon: "src/console/page/icon.svg",
  },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".html": "copy", ".svg": "copy" },
  external: ["node:tls"],
  inject: ["src/browser/globals.ts"],
  plugins: [inThePage],
});
rmSync(join(outdir, "engine"), { recursive: true, force: true });
cpSync("dist/browser", join(outdir, "engine"), { recursive: true });
cpSync("dist/tools.LICENSES.txt", join(outdir, "LICENSES.txt"));
console.log(`The playground is in ${outdir}. Any static web server can serve it.`);
