import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "merzdb-package-"));
after(() => rmSync(scratch, { recursive: true }));

const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd })).stdout.trim();

// A copy, since packing rebuilds dist/ and other tests are running it.
const source = join(scratch, "source");
for (const file of (await run(".", "git", "ls-files", "-co", "--exclude-standard")).split("\n"))
  cpSync(file, join(source, file));
await run(source, "git", "init", "-q");
await run(source, "git", "add", "-A");
await run(source, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Test");

async function install(name, specifier) {
  const app = join(scratch, name);
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), "{}");
  await run(app, "npm", "install", "--prefer-offline", specifier);
  assert.match(
    await run(app, "npx", "merzdb", "--version"),
    new RegExp(`^Redis server v=\\d.* merzdb=${version}$`, "m"),
  );
  const use = 'open().then(async (db) => { console.log(await db.call("INCR", "n"), typeof Lock); await db.close(); });';
  writeFileSync(join(app, "a.mjs"), `import { open } from "merzdb"; import { Lock } from "merzdb/recipes"; ${use}`);
  writeFileSync(join(app, "b.cjs"), `const { open } = require("merzdb"), { Lock } = require("merzdb/recipes"); ${use}`);
  for (const file of ["a.mjs", "b.cjs"]) assert.equal(await run(app, "node", file), "1 function");
  return app;
}

test("the package installs from a git URL", async () => {
  await install("from-git", `git+file://${source}`);
});

test("the package installs from a tarball, with types and no dependencies", async () => {
  symlinkSync(resolve("node_modules"), join(source, "node_modules"));
  await run(source, "npm", "pack");
  const app = await install("from-tarball", join(source, `merzdb-${version}.tgz`));
  const { packages } = JSON.parse(readFileSync(join(app, "package-lock.json"), "utf8"));
  assert.deepEqual(Object.keys(packages), ["", "node_modules/merzdb"]);
  assert.equal(packages["node_modules/merzdb"].hasInstallScript, undefined);
  for (const file of ["c.mts", "d.cts"]) {
    writeFileSync(
      join(app, file),
      'import { open } from "merzdb"; export const url: Promise<string> = open().then((db) => db.listen());',
    );
  }
  const types = ["--typeRoots", resolve("node_modules/@types"), "--types", "node"];
  await run(
    app,
    resolve("node_modules/.bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "node16",
    ...types,
    "c.mts",
    "d.cts",
  );
});
