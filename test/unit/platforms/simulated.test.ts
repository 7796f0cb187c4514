// The built package, in a Node that test/support/platforms makes act as on Windows or macOS.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { MERZDB_BIN, startMerzdb } from "../../support/servers.ts";

const root = mkdtempSync(join(tmpdir(), "merzdb-"));
after(() => rmSync(root, { recursive: true }));

const as = (platform) => ["-r", fileURLToPath(new URL(`../../support/platforms/${platform}.cjs`, import.meta.url))];
const folder = () => mkdtempSync(join(root, "d"));

/** Runs the body of an async function that has `open`, `assert` and `dir`. */
async function embed(platform, dir, body) {
  const script = `const { open } = require(${JSON.stringify(join(MERZDB_BIN, "../index.cjs"))});
    const assert = require("node:assert/strict"), dir = process.argv[1];
    (async () => { ${body} })().then(() => console.log("ok"));`;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [...as(platform), "-e", script, dir]);
  assert.equal(stdout + stderr, "ok\n");
}

function launch(t, platform, args) {
  const child = spawn(process.execPath, [...as(platform), MERZDB_BIN, ...args.map(String)]);
  t.after(() => child.kill());
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  return { child, exited, prints: (pattern) => eventually(() => assert.match(output, pattern)) };
}

for (const platform of ["windows", "macos"]) {
  describe(platform, () => {
    test("a folder is saved, rewritten, backed up, shared and opened again, without a warning", async () => {
      await embed(
        platform,
        join(folder(), "long".repeat(25)),
        `const db = await open({ dir });
        await assert.rejects(open({ dir }), { code: "MERZDB_FOLDER_IN_USE" });
        for (const command of ["SAVE", "SAVE", "BGREWRITEAOF"]) await db.call("INCR", "n").then(() => db.call(command));
        await db.backup(dir + "/copy.rdb");
        await assert.rejects(db.backup(dir + "/DUMP.RDB"), /the database's own/);
        await db.importRdb(await db.exportRdb());
        await db.close();
        const [owner, other] = [await open({ dir, shared: true }), await open({ dir, shared: true })];
        assert.equal(await other.call("INCR", "n"), 4);
        await owner.close();
        assert.equal(await other.call("GET", "n"), "4");
        await other.close();`,
      );
    });

    test("a port that another program has on all addresses is refused", async (t) => {
      const other = await startMerzdb();
      t.after(() => other.stop());
      const { port } = other;
      const script = [...as(platform), MERZDB_BIN, "--memory", "--bind", "127.0.0.1", "--port", String(port)];
      const options = { env: { ...process.env, WILDCARD_PORT: String(port) }, timeout: 30_000 };
      await assert.rejects(promisify(execFile)(process.execPath, script, options), /Another program has port/);
    });
  });
}

describe("windows", () => {
  test("merzdb cluster lets its nodes save before they end", async (t) => {
    const dir = folder();
    const port = await freePort();
    const settings = ["--", "--appendonly", "no"];
    const cluster = launch(t, "windows", ["cluster", "--dir", dir, "--shards", 1, "--port", port, ...settings]);
    await cluster.prints(/is ready/);
    await (await connect(port)).call("SET", "k", "v");
    cluster.child.kill("SIGINT");
    assert.deepEqual(await cluster.exited, [0, null]);
    assert.ok(existsSync(join(dir, "node-1/dump.rdb")));
  });

  test("closing the console window saves", async (t) => {
    const server = await startMerzdb(["--appendonly", "no"], { nodeFlags: as("windows"), volatile: false });
    t.after(() => server.stop());
    await (await server.connect()).call("SET", "k", "v");
    assert.equal(await server.kill("SIGHUP"), 0);
    await server.restart();
    assert.equal(await (await server.connect()).call("GET", "k"), "v");
  });

  test("merzdb run leaves Ctrl-C to its command", async (t) => {
    const script = "console.log('started'); process.stdin.resume().on('end', () => process.exit(7))";
    const run = launch(t, "windows", ["run", "--", process.execPath, "-e", script]);
    await run.prints(/started/);
    for (const signal of ["SIGINT", "SIGHUP"] as const) run.child.kill(signal);
    run.child.stdin.end();
    assert.deepEqual(await run.exited, [7, null]);
  });

  test("a socket's path and a protected folder are refused with their cause", async () => {
    const options = { nodeFlags: as("windows"), volatile: false };
    await assert.rejects(startMerzdb(["--unixsocket", join(root, "socket")], options), /Windows takes only a pipe/);
    await assert.rejects(startMerzdb(["--dir", join(root, "Protected")], options), /cannot be written to \(EPERM\)/);
  });
});

test("on macOS, a paused owner keeps its folder however often it is asked", async (t) => {
  const dir = folder();
  const server = await startMerzdb(["--dir", dir], { nodeFlags: as("macos"), volatile: false });
  t.after(() => server.stop("SIGKILL"));
  const locks = readdirSync(dir);
  process.kill(server.pid, "SIGSTOP");
  const tries = 'for (const _ of [1, 2]) await assert.rejects(open({ dir }), { code: "MERZDB_FOLDER_IN_USE" });';
  await embed("macos", dir, tries);
  assert.deepEqual(readdirSync(dir), locks);
  await server.kill("SIGKILL");
  await embed("macos", dir, "await (await open({ dir })).close();");
});
