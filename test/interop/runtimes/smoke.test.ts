// The server and `open()` on every runtime.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { play, readCases } from "../../support/cases.ts";
import { Authority } from "../../support/certificates.ts";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb } from "../../support/servers.ts";
import { binary } from "./install.js";

const EMBEDDED = fileURLToPath(new URL("embedded.js", import.meta.url));
const env = { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
const run = promisify(execFile);

/** All that the docs say is needed: the program, a folder, and on newer Nodes the network. */
const permit = (flags) => (folder) => [
  ...flags,
  "--no-warnings",
  ...[
    ...["dist", "test", "node_modules", "package.json"].flatMap((name) => [resolve(name), realpathSync(name)]),
    folder,
  ]
    .filter((path, index, all) => all.indexOf(path) === index)
    .map((path) => `--allow-fs-read=${path}`),
  `--allow-fs-write=${folder}`,
];
const FAST = "socket_reads:shared\r\nsocket_writes:direct";
const RUNTIMES = [
  ...[20, 22, 24, 26].map((major) => ({ name: `Node ${major}`, runtime: binary(`node${major}`), sockets: FAST })),
  { name: "Node 20, restricted", runtime: binary("node20"), flags: permit(["--experimental-permission"]) },
  { name: "Node 22, restricted", runtime: binary("node22"), flags: permit(["--permission"]) },
  { name: "Node 24, restricted", runtime: binary("node24"), flags: permit(["--permission"]) },
  { name: "Node 26, restricted", runtime: binary("node26"), flags: permit(["--permission", "--allow-net"]) },
  { name: "Bun", runtime: binary("bun", "bin/bun"), flags: () => ["--no-install"] },
  {
    name: "Deno",
    runtime: binary("deno", "deno"),
    flags: () => ["run", ...["read", "write", "net", "env", "sys"].map((right) => `--allow-${right}`)],
  },
];

const authority = new Authority();
const CASES = readCases(new URL("../../cases/basics.json", import.meta.url));
const LARGE = "x".repeat(8 << 20);

function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), "merzdb-runtime-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

for (const { name, runtime, flags = () => [], sockets = "socket_reads:" } of RUNTIMES) {
  describe(name, { concurrency: true }, () => {
    test("open()", async (t) => {
      const folder = scratch(t);
      const options = { env: { ...process.env, ...env }, timeout: 120_000 };
      const { stdout, stderr } = await run(runtime, [...flags(folder), EMBEDDED, folder], options);
      assert.equal(stdout + stderr, "ok\n");
    });

    test("the server", async (t) => {
      const folder = scratch(t);
      const [tlsPort, path] = [await freePort(), join(folder, "socket")];
      const nodeFlags = [...flags(folder), ...(/restricted/.test(name) ? [`--allow-fs-read=${authority.folder}`] : [])];
      const args = ["--dir", folder, "--unixsocket", path, ...authority.serverArguments(tlsPort)];
      const server = await startMerzdb(args, { runtime, nodeFlags, env, volatile: false });
      t.after(() => server.stop("SIGKILL"));
      let client = await server.connect();
      assert.ok((await client.call("INFO", "server")).includes(sockets));

      for (const each of CASES) {
        const player = await server.connect();
        const replies = await play(player, each).finally(() => player.close());
        const expected = each.steps.map(([, reply], index) => reply ?? replies[index]);
        assert.deepEqual(replies, expected, each.name);
        await client.pipeline([["FLUSHALL"], ["SCRIPT", "FLUSH"], ["FUNCTION", "FLUSH"]]);
      }

      await client.call("SET", "large", LARGE);
      const tls = { ca: authority.own.cert, ...authority.issue("client") };
      for (const address of [server.port, path, { port: tlsPort, tls }]) {
        const other = await connect(address);
        assert.ok((await other.call("GET", "large")) === LARGE);
        other.close();
      }
      const leaving = await server.connect();
      leaving.socket.end("GET large\r\n");
      assert.equal((await leaving.readRaw()).length, LARGE.length + "$8388608\r\n\r\n".length);

      await client.call("CONFIG", "SET", "appendfsync", "always");
      const port = await freePort();
      await assert.rejects(client.call("CONFIG", "SET", "port", tlsPort), /Unable to listen/);
      await client.call("CONFIG", "SET", "port", port);
      const moved = await connect(port);
      assert.equal(await moved.call("INCR", "n"), 1);

      await server.kill("SIGKILL");
      await server.restart();
      client = await server.connect();
      assert.deepEqual([await client.call("GET", "n"), await client.call("STRLEN", "large")], ["1", LARGE.length]);

      const primary = await startMerzdb();
      t.after(() => primary.stop());
      await (await primary.connect()).call("SET", "n", "from the primary");
      await client.call("REPLICAOF", "127.0.0.1", primary.port);
      await eventually(async () => (await client.call("GET", "n")) === "from the primary");

      assert.equal(await server.kill("SIGTERM"), 0);
      assert.doesNotMatch(server.log(), / # |Error/);
    });
  });
}
