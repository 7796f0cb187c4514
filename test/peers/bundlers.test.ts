// The packed package under webpack and Next.js. BUNDLER_MODULES names a node_modules folder that has webpack,
// webpack-cli, next, react and react-dom.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { eventually } from "../support/eventually.ts";
import { folderWith } from "../support/files.ts";
import { installPacked } from "../support/packed.ts";
import { freePort } from "../support/ports.ts";

const modules = process.env.BUNDLER_MODULES;
assert.ok(modules, "set BUNDLER_MODULES");
const scratch = folderWith();
const app = await installPacked(scratch(), modules);
// Turbopack follows no link out of its project.
rmSync(scratch("node_modules"));
cpSync(modules, join(app, "node_modules"), { recursive: true, verbatimSymlinks: true });
const env = { ...process.env, NEXT_TELEMETRY_DISABLED: "1" };

async function node(...args) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: app, env });
  return stdout + stderr;
}

test("webpack bundles it", async () => {
  cpSync("test/fixtures/drop-in/bundled.mjs", join(app, "bundled.mjs"));
  const out = folderWith();
  const flags = ["--mode", "production", "--target", "node", "--entry", "./bundled.mjs", "--output-path", out()];
  assert.doesNotMatch(await node("node_modules/webpack/bin/webpack.js", ...flags), /warning/i);
  assert.equal(await node(out("main.js")), "[1] function\n");
});

const NEXT_FILES = {
  "next.config.mjs": 'export default { output: "standalone", experimental: { cpus: 1 } };',
  "app/route.js": `import { open } from "merzdb";
    export const dynamic = "force-dynamic";
    export async function GET() {
      const db = await open({ data: { doc: { $json: [1] } } });
      return new Response(await db.call("EVAL", "return redis.call('JSON.GET', 'doc')", 0));
    }`,
};

for (const bundler of ["--turbopack", "--webpack"]) {
  test(`Next.js bundles it with ${bundler}`, async (t) => {
    for (const [name, text] of Object.entries(NEXT_FILES)) {
      mkdirSync(dirname(join(app, name)), { recursive: true });
      writeFileSync(join(app, name), text);
    }
    assert.doesNotMatch(await node("node_modules/next/dist/bin/next", "build", bundler), /warning/i);
    const [out, port] = [folderWith(), await freePort()];
    cpSync(join(app, ".next/standalone"), out(), { recursive: true });
    const server = spawn(process.execPath, [out("server.js")], {
      env: { ...env, HOSTNAME: "127.0.0.1", PORT: String(port) },
    });
    t.after(() => server.kill());
    await once(server.stdout, "data");
    await eventually(async () => (await fetch(`http://127.0.0.1:${port}/`).catch(() => undefined)) !== undefined);
    assert.equal(await (await fetch(`http://127.0.0.1:${port}/`)).text(), "[1]");
  });
}
