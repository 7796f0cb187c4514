// Bundles the library for browsers, as ES modules in dist/browser. The source is the same as for Node: only the host is
// exchanged, and what loads on first use is fetched ahead of the command (see src/browser/parts.ts).
import { readFileSync, rmSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";
import { rolldown } from "rolldown";
import { deferImports } from "./build-engine.js";

const OUTPUT = "dist/browser";
const browser = (name) => resolve("src/browser", name);
const quote = JSON.stringify;

const STAND_INS = new Map([
  [resolve("src/server/node-host.ts"), browser("host.ts")],
  [resolve("src/server/process-info.ts"), browser("feature.ts")],
]);

/** Files that are about sockets or processes alone. Like Node's modules, they give functions that throw. */
const LEFT_OUT = [
  "embed/cluster.ts",
  "embed/console.ts",
  "embed/ioredis.ts",
  "embed/private-socket.ts",
  "embed/shared/database.ts",
  "http/server.ts",
  "server/bind-now.ts",
  "server/config-file.ts",
  "server/shadowing.ts",
  "server/shared-read.ts",
  "server/socket-transport.ts",
  "server/tls-acceptor.ts",
  "server/unix-socket.ts",
  "tls/options.ts",
].map((name) => resolve("src", name));
const PROVIDED = [
  "basename",
  "dirname",
  "join",
  "resolve",
  "crc32",
  "isIP",
  "randomUUID",
  "tmpdir",
  "setInterval",
  "clearInterval",
];

/** Replaces each import or export of what is left out. */
export function withoutNode(source, id) {
  const statement = /^(import|export) (?!type )(?:(?:\* as )?(\w+),? )?(?:\{([^}]*)\} )?from "([^"]+)";/gm;
  const replaced = source.replace(statement, (whole, verb, moduleName, list = "", path) => {
    if (!path.startsWith("node:") && !LEFT_OUT.includes(resolve(dirname(id), path))) return whole;
    const needed = quote(path.startsWith("node:") ? path : "sockets");
    const names = list.split(",").map((each) => each.trim().split(" as "));
    const declarations = names
      .filter(([name]) => /^\w+$/.test(name))
      .map(([name, local = name]) => {
        const value = PROVIDED.includes(name) ? `$node.${name}` : `/* @__PURE__ */ $node.unavailable(${needed})`;
        return `${verb === "export" ? "export " : ""}const ${local} = ${value};`;
      });
    if (moduleName) declarations.push(`const ${moduleName} = /* @__PURE__ */ $node.unavailableModule(${needed});`);
    return declarations.join(" ");
  });
  return replaced === source ? source : `import * as $node from ${quote(browser("builtins.ts"))};\n${replaced}`;
}

function withParts(source) {
  const paths = new Set();
  const replaced = source.replace(/loadedNow\(import\(("[^"]+")\)\)/g, (_, path) => {
    return `$parts[${[...paths.add(path)].indexOf(path)}]()`;
  });
  if (paths.size === 0) return source;
  const parts = [...paths].map((path) => `declarePart(() => import(${path}))`);
  return `import { declarePart } from ${quote(browser("parts.ts"))};const $parts = [${parts}];${replaced}`;
}

/** Only the server program's `--help` and FT.CONFIG show what a setting is for. */
function withoutHelp(source, id) {
  const summary = /(\bsetting\(\{\n(?: +(?:name|aliases):.*\n)+ +summary:)\s+".*",\n/g;
  return id.includes(`${sep}search${sep}`) ? source : source.replace(summary, '$1 "",\n');
}

/** No gate stands before the methods of the embedding API, so what they use is in the first load. These fetch first. */
const FETCHING = ["src/embed/copy.ts", "src/embed/contents.ts"].map((path) => resolve(path));
const canDefer = (id) => !id.startsWith(resolve("src/embed") + sep) || FETCHING.includes(id);

export async function buildBrowser(sources) {
  const bundle = await rolldown({
    input: { index: "src/index.ts" },
    platform: "browser",
    preserveEntrySignatures: "allow-extension",
    transform: {
      inject: { Buffer: [browser("globals.ts"), "Buffer"], process: [browser("globals.ts"), "process"] },
    },
    plugins: [
      {
        name: "browser",
        load: {
          filter: { id: /[\\/]src[\\/].*\.ts$/ },
          handler(id) {
            if (id.includes("node_modules")) return null;
            if (STAND_INS.has(id)) return `export * from ${quote(STAND_INS.get(id))};`;
            const source = withoutNode(sources.get(id) ?? readFileSync(id, "utf8"), id);
            return withoutHelp(withParts(canDefer(id) ? deferImports(source) : source), id);
          },
        },
      },
    ],
    optimization: { inlineConst: { mode: "all" } },
  });
  rmSync(OUTPUT, { recursive: true, force: true });
  await bundle.write({ dir: OUTPUT, chunkFileNames: "[name]-[hash].js", minify: true, comments: false });
}
