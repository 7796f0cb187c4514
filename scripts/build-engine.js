// Bundles the server and the library around one copy of the engine. Each feature that `features.ts` marks with
// `onFirstUse` gets a file of its own, and an outline in its place.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, posix, resolve } from "node:path";
import { compileFunction } from "node:vm";
import { build, transform } from "esbuild";
import { rolldown } from "rolldown";
import { writeNames } from "./build-names.js";

const FEATURES = resolve("src/features.ts");
const DEFERRED = resolve("src/engine/deferred-feature.ts");
const DOCS = resolve("src/engine/deferred-docs.ts");
const PARTS = "dist/parts";

const OUTLINER = `
  import { catalog } from "./src/features.ts";
  import { Instance } from "./src/server/instance.ts";
  import { nodeHost } from "./src/server/node-host.ts";
  export { catalog };
  export { outlineOf } from "./src/engine/deferred-feature.ts";
  export const unused = new Instance(catalog, [{ name: "dir", words: [""] }], nodeHost).engine;`;

const quote = JSON.stringify;

async function evaluate(contents) {
  const stdin = { contents, resolveDir: "." };
  const { outputFiles } = await build({ stdin, bundle: true, platform: "node", write: false, logLevel: "error" });
  const module = { exports: {} };
  compileFunction(outputFiles[0].text, ["module", "require"])(module, createRequire(import.meta.url));
  return module.exports;
}

/** The expression that stands for a feature until it is loaded, and the import of its settings. */
function standInFor(name, path, all) {
  const feature = all[name];
  const settingsPath = join(dirname(path), "settings.ts");
  const settings = (feature.settings ?? []).map((setting) => {
    for (const [key, value] of Object.entries(all[`${name}Settings`] ?? {})) {
      if (value === setting) return `${name}Settings.${key}`;
      if (Array.isArray(value) && value.includes(setting)) return `${name}Settings.${key}[${value.indexOf(setting)}]`;
    }
    throw new Error(`${settingsPath} does not export the setting ${setting.name}`);
  });
  const outline = `JSON.parse(${quote(quote(all.outlineOf(feature, all.unused)))})`;
  return [
    settings.length > 0 ? `import * as ${name}Settings from ${quote(settingsPath)};` : "",
    `const ${name} = deferredFeature(${outline}, [${settings}], () => loadedNow(import(${quote(path)})).${name});`,
  ].join("\n");
}

function docsSource(features) {
  const docs = features
    .flatMap(({ commands = [] }) => commands)
    .map(({ declaration: { name, summary, since, complexity, arguments: syntax } }) => [
      name,
      { summary, since, complexity, arguments: syntax },
    ]);
  return `export const docsByCommand = JSON.parse(${quote(quote(Object.fromEntries(docs)))});`;
}

/** By path, the sources that the bundles have in place of the written ones. */
export async function outlinedSources() {
  let source = readFileSync(FEATURES, "utf8");
  const deferred = [...source.matchAll(/onFirstUse\((\w+)/g)].map(([, name]) => {
    const [line, path] = new RegExp(`import { ${name} } from "(.*)";`).exec(source);
    return { name, line, path: resolve("src", path) };
  });
  const exports = deferred.flatMap(({ name, path }) => {
    const settingsPath = join(dirname(path), "settings.ts");
    const settings = existsSync(settingsPath) ? [`export * as ${name}Settings from ${quote(settingsPath)};`] : [];
    return [`export { ${name} } from ${quote(path)};`, ...settings];
  });
  const all = await evaluate([OUTLINER, ...exports].join("\n"));
  writeNames(all.catalog);
  for (const { name, line, path } of deferred) {
    const standIn = standInFor(name, path, all);
    source = source.replace(line, () => standIn);
  }
  return new Map([
    [FEATURES, `import { deferredFeature } from ${quote(DEFERRED)};\n${source}`],
    [DOCS, docsSource(deferred.map(({ name }) => all[name]))],
  ]);
}

/** Has each `import * as name from "…"; // on first use` load its file when one of its names is first read. */
export function deferImports(source) {
  return source.replace(/^import \* as (\w+) from ("[^"]+"); \/\/ on first use$/gm, (_, name, path) => {
    const used = new Set(
      Array.from(source.matchAll(new RegExp(`(?<![\\w./-])${name}\\.(\\w+)`, "g")), ([, key]) => key),
    );
    const getters = [...used].map((key) => `get ${key}() { return (${name}$ ??= loadedNow(import(${path}))).${key}; }`);
    return `let ${name}$; const ${name} = { ${getters} };`;
  });
}

/** An app that is bundled as an ES module has no `require`. */
export const withoutRequiredBuiltins = (code) =>
  code.replace(/\brequire\(("node:[\w/]+")\)/g, "process.getBuiltinModule($1)");

/**
 * Jest loads only CommonJS, and only `require` can load a feature in the middle of a command. A bundler's own CommonJS
 * reads each import from an object at every use, where these variables cost nothing.
 */
function toCommonJs(code) {
  const fields = (list, pattern) => list.replace(/([\w$]+) as ([\w$]+)/g, pattern);
  const converted = code
    .replace(/^import ([\w$]+), (\{[^}]*\} from ("[^"]+");)/gm, "import $1 from $3;\nimport $2")
    .replace(
      /^import\s*\{([^}]*)\}\s*from\s*("[^"]+");/gm,
      (_, list, path) => `var {${fields(list, "$1: $2")}} = require(${path});`,
    )
    .replace(/^import (?:\* as )?([\w$]+) from ("[^"]+");/gm, "var $1 = require($2);")
    .replace(/^import ("[^"]+");/gm, "require($1);")
    .replace(/^export\s*\{([^}]*)\}\s*from\s*("[^"]+");/gm, (_, list, path) => {
      return `{ const {${fields(list, "$1: $2")}} = require(${path}); Object.assign(module.exports, {${fields(list, "$2")}}); }`;
    })
    .replace(/^export\s*\{([^}]*)\};/gm, (_, list) => `Object.assign(module.exports, {${fields(list, "$2: $1")}});`)
    .replace(/loadedNow\(import\(("[^"]+")\)(?:\.then\(\(\w+\) => \w+(\.[\w$]+)\))?\)/g, "require($1)$2")
    .replace(/\bimport\(("\.[^"]+")\)/g, "Promise.resolve().then(() => require($1))");
  if (converted.includes("loadedNow(")) throw new Error("an import that loads on first use was not recognised");
  return withoutRequiredBuiltins(converted);
}

/**
 * Has a global scope load each part of one build once. After `jest.resetModules()` or a dev server's reload, a part that
 * loads on first use would otherwise bring a second engine, whose classes the running one does not know.
 */
function withSharedParts(code, fileName, buildId) {
  const shared = code.replace(/\brequire\(("\.[^"]+")\)/g, (call, path) => {
    return `$part(${quote(posix.join(posix.dirname(fileName), JSON.parse(path)))}, () => ${call})`;
  });
  return `"use strict";
    const $parts = (globalThis[Symbol.for("merzdb.parts.${buildId}")] ??= new Map());
    const $part = (name, load) => $parts.get(name) ?? $parts.set(name, load()).get(name);
    ${shared}`;
}

/** A class that mentions itself has a second, inner name, which minifying would shorten and stack traces would show. */
const withoutInnerNames = (code) =>
  code.replace(/^var ([\w$]+) = class \1( .*)$/gm, "var $1 = class$2 static { $1 = this; }");

export async function buildEngine(sources, input) {
  const bundle = await rolldown({
    input,
    platform: "node",
    plugins: [
      {
        name: "outlines",
        // The console has a bundle of its own, with its page inside.
        resolveId: { filter: { id: /console\/main\.ts$/ }, handler: () => ({ id: "../console.cjs", external: true }) },
        load: (id) => sources.get(id) ?? null,
        transform: { filter: { code: "// on first use" }, handler: deferImports },
      },
    ],
    optimization: { inlineConst: { mode: "all" } },
    experimental: { attachDebugInfo: "none" },
  });
  const { output } = await bundle.generate({
    entryFileNames: "[name].cjs",
    chunkFileNames: ({ moduleIds }) => `parts/${moduleIds.includes(FEATURES) ? "engine" : "[name]"}.cjs`,
    minifyInternalExports: false,
    comments: false,
    polyfillRequire: false,
    // Each read of a `const` from a function checks that it is set, which counts against V8's inlining budget.
    topLevelVar: true,
  });
  rmSync(PARTS, { recursive: true, force: true });
  mkdirSync(PARTS, { recursive: true });
  // V8 reads it sooner when short and in ASCII. Names at the top level and of methods stay, for profiles and stack traces.
  const options = { minify: true, lineLimit: 200, charset: "ascii" };
  const buildId = output.reduce((hash, { code }) => hash.update(code), createHash("sha1")).digest("hex");
  const write = async ({ fileName, code }) => {
    const script = withSharedParts(toCommonJs(withoutInnerNames(code)), fileName, buildId);
    writeFileSync(join("dist", fileName), (await transform(script, options)).code);
  };
  await Promise.all(output.map(write));
}
