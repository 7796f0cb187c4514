// The packed package under the real test runners, bundlers and compiler.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after, test } from "node:test";
import { promisify, stripVTControlCharacters } from "node:util";
import { build } from "esbuild";
import { open } from "../../src/index.ts";
import { readCases } from "../support/cases.ts";
import { folderWith } from "../support/files.ts";
import { installPacked } from "../support/packed.ts";

const scratch = mkdtempSync(join(tmpdir(), "merzdb-drop-in-"));
const app = await installPacked(scratch);
cpSync("test/fixtures/drop-in", app, { recursive: true });

// The developer's own Redis, which no test may reach.
const developers = await open();
const url = await developers.listen();
after(() => developers.close().then(() => rmSync(scratch, { recursive: true })));
const env = {
  ...process.env,
  NODE_TEST_CONTEXT: undefined,
  NODE_OPTIONS: `--require ${join(app, "guard.cjs")}`,
  REDIS_URL: url,
  DEVELOPERS_URL: url,
  DOTENV_URL: await developers.listen(),
};

async function node(...args) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, {
    cwd: app,
    env,
    timeout: 200_000,
  }).catch((error) => assert.fail(`${error.message}${error.stdout}`));
  assert.match(await developers.call("INFO", "stats"), /total_connections_received:1\r/);
  return stripVTControlCharacters(stdout + stderr);
}

const tool = (path) => resolve("node_modules", path);

for (const [name, config, flag] of [
  ["in one process, with fake timers", { fakeTimers: { enableGlobally: true } }, "--runInBand"],
  ["in workers, with jsdom", { testEnvironment: "jsdom" }, "--maxWorkers=2"],
]) {
  test(`Jest gives each file an instance, ${name}`, async () => {
    const common = {
      setupFilesAfterEnv: ["merzdb/jest"],
      testMatch: ["**/*.jest.cjs"],
      transform: {},
      testTimeout: 30_000,
    };
    const output = await node(
      tool("jest/bin/jest.js"),
      "--no-cache",
      flag,
      "--config",
      JSON.stringify({ ...common, ...config }),
    );
    assert.match(output, /Tests: +7 passed/);
    assert.doesNotMatch(output, /did not exit|failed to exit|Warning|console\.|torn down/);
  });
}

for (const [name, config] of [
  ["in processes", {}],
  [
    "in threads, with jsdom and fake timers",
    { pool: "threads", environment: "jsdom", setupFiles: ["merzdb/vitest", "./fake-timers.mjs"] },
  ],
  ["without isolation", { isolate: false, maxWorkers: 1 }],
]) {
  test(`Vitest gives each file an instance, ${name}`, async () => {
    const options = {
      setupFiles: ["merzdb/vitest"],
      include: ["*.vitest.mjs"],
      testTimeout: 30_000,
      maxWorkers: 2,
      ...config,
    };
    writeFileSync(join(app, "vitest.config.mjs"), `export default ${JSON.stringify({ test: options })}`);
    assert.match(await node(tool("vitest/vitest.mjs"), "run"), /Tests +5 passed/);
  });
}

test("node:test gives each file an instance", async () => {
  const flags = ["--import", "merzdb/test", "--test", "--test-reporter=tap", "--test-concurrency=2"];
  assert.match(await node(...flags, "scenario.node.mjs", "unaware.node.mjs"), /# pass 6\n# fail 0/);
});

/** Away from every node_modules. */
async function runBundle(path) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [path]);
  assert.equal(stdout + stderr, "[1] function\n");
}

test("esbuild bundles it", async () => {
  for (const [format, name] of [
    ["cjs", "app.cjs"],
    ["esm", "app.mjs"],
  ]) {
    const outfile = folderWith()(name);
    await build({
      entryPoints: [join(app, "bundled.mjs")],
      bundle: true,
      minify: true,
      platform: "node",
      format,
      outfile,
    });
    await runBundle(outfile);
  }
});

test("Vite bundles it", async () => {
  const path = folderWith({ "package.json": '{ "type": "module" }' });
  writeFileSync(join(app, "vite.config.mjs"), "export default { ssr: { noExternal: true } }");
  await node(tool("vite/bin/vite.js"), "build", "--ssr", "bundled.mjs", "--outDir", path("out"));
  await runBundle(path(`out/${readdirSync(path("out")).find((name) => name.startsWith("bundled"))}`));
});

/** The value that `call` gives for a raw reply, as an expression, and the rest of the text. */
function literalOf(raw) {
  const end = raw.indexOf("\r\n");
  const [marker, head] = [raw[0], raw.slice(1, end)];
  let rest = raw.slice(end + 2);
  if ("$*".includes(marker) && head === "-1") return ["null", rest];
  if (marker === "$") return ['""', rest.slice(Number(head) + 2)];
  if (marker !== "*") return [{ "+": '""', ":": "0" }[marker] ?? "failure", rest];
  const items = [];
  while (items.length < Number(head)) [items[items.length], rest] = literalOf(rest);
  return [`[${items}]`, rest];
}

/** A line for each shape of reply that Redis has given to a command, which compiles only if its type allows that. */
function recordedReplies() {
  const cases = readdirSync("test/cases")
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readCases(`test/cases/${name}`));
  const steps = cases.flatMap(({ steps }) => {
    const end = steps.findIndex(([[name]]) => /^(hello|[ps]?subscribe)$/i.test(name));
    return steps.slice(0, end < 0 ? undefined : end);
  });
  const lines = steps
    .filter(([, reply]) => /^[+:$*]/.test(reply ?? "") && reply !== "+QUEUED\r\n")
    .map(([[name, ...rest], reply]) => {
      const words = [name.toUpperCase(), ...rest.slice(0, 4).fill("")].map((word) => JSON.stringify(word));
      return `{ let reply = await db.call(${words}); reply = ${literalOf(reply)[0]}; }`;
    });
  return [...new Set(lines)];
}

test("the types catch misspellings, keep older programs, and fit Redis's replies", async () => {
  const lines = recordedReplies();
  assert.ok(lines.length > 300, "too few recorded replies were found");
  const head = 'import { db } from "merzdb/test"; declare const failure: never;';
  // The compiler follows the flow of only so many statements in one function.
  writeFileSync(join(app, "replies.mts"), [head, ...lines.map((line) => `async () => ${line};`)].join("\n"));
  const flags = ["--noEmit", "--strict", "--module", "node16", "--target", "es2022", "--types", "node"];
  await promisify(execFile)(tool(".bin/tsc"), [...flags, "types.mts", "replies.mts"], { cwd: app }).catch(
    ({ stdout }) =>
      assert.fail(stdout.replace(/^replies\.mts\((\d+).*/gm, (text, line) => `${text}\n${lines[line - 2]}`)),
  );
});

test("installing warns of nothing, and the links in the installed pages work", () => {
  assert.doesNotMatch(readFileSync(join(app, "install.log"), "utf8"), /warn|script/i);
  const root = join(app, "node_modules/merzdb");
  const pages = [
    "README.md",
    ...readdirSync(join(root, "docs"))
      .filter((name) => name.endsWith(".md"))
      .map((name) => `docs/${name}`),
  ];
  const broken = pages.flatMap((page) => {
    const prose = readFileSync(join(root, page), "utf8").replace(/```.*?```|`[^`\n]*`/gs, "");
    const targets = Array.from(prose.matchAll(/\]\((?!\w+:|#)([^)#]+)/g), ([, target]) => target);
    return targets
      .filter((target) => !existsSync(join(root, dirname(page), target)))
      .map((target) => `${page}: ${target}`);
  });
  assert.deepEqual(broken, []);
});

test("Ctrl-C leaves no temporary folder, and still ends the program or reaches its handler", async () => {
  for (const [handler, outcome] of [
    ["", [null, "SIGINT"]],
    ["process.on('SIGINT', () => process.exit(5));", [5, null]],
  ]) {
    const path = folderWith();
    const script = `${handler} require("merzdb").open().then((db) => db.nodeRedisOptions()).then(() => { console.log(); setInterval(() => {}, 1000); })`;
    const child = spawn(process.execPath, ["-e", script], { cwd: app, env: { TMPDIR: path() } });
    await once(child.stdout, "data");
    assert.equal(readdirSync(path()).length, 1);
    child.kill("SIGINT");
    assert.deepEqual([await once(child, "exit"), readdirSync(path())], [outcome, []]);
  }
});

test("an ioredis client whose stream is unreferenced lets the program end", async () => {
  const script = `require("merzdb").open().then(async (db) => {
    const redis = new (require("ioredis").Redis)(db.ioredisOptions());
    console.log(await redis.ping());
    redis.blpop("list", 0);
    redis.stream.unref();
  })`;
  assert.equal(await node("-e", script), "PONG\n");
});
