import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { resolve } from "node:path";
import { test } from "node:test";
import { folderWith } from "../../support/files.ts";
import { freePort } from "../../support/ports.ts";
import { MERZDB_BIN } from "../../support/servers.ts";

const BIN = resolve(MERZDB_BIN);
const NODE = process.execPath;
const merzdb = (args, options = {}) =>
  spawnSync(NODE, [BIN, ...args], { encoding: "utf8", cwd: folderWith()(), timeout: 60_000, ...options });
/** A command that sends these words to the server in REDIS_URL. */
const cli = (words) => ["sh", "-c", `"$0" "$1" cli -u "$REDIS_URL" ${words}`, NODE, BIN];

async function start(t, args, pattern, cwd = folderWith()()) {
  const child = spawn(NODE, [BIN, ...args], { cwd });
  t.after(() => child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  while (!pattern.test(output)) await once(child.stdout, "data");
  return { child, output: () => output };
}

test("run gives its command a server, and leaves no file", () => {
  const path = folderWith();
  const script = `set k v && echo "$REDIS_URL $REDIS_HOST $REDIS_PORT" && cat && exit 7`;
  const env = { ...process.env, TMPDIR: path(), REDIS_PORT: "1" };
  const { status, stdout, stderr } = merzdb(["run", "--", ...cli(script)], { cwd: path(), env, input: "typed" });
  assert.match(stdout, /^OK\nredis:\/\/127\.0\.0\.1:(\d+) 127\.0\.0\.1 \1\ntyped$/);
  assert.deepEqual([status, stderr, readdirSync(path())], [7, "", []]);
});

test("run takes settings, but not the folder or port of a config file", async () => {
  const port = await freePort();
  const path = folderWith({ "redis.conf": `dir real\nport ${port}\nmaxmemory 64mb` });
  const args = ["run", "redis.conf", "--requirepass", "p@ss/é", "--", ...cli("--json config get maxmemory port")];
  const settings = JSON.parse(merzdb(args, { cwd: path() }).stdout);
  assert.equal(settings.maxmemory, "67108864");
  assert.notEqual(settings.port, String(port));
  assert.deepEqual(readdirSync(path()), ["redis.conf"]);
  const count = () => merzdb(["run", "--dir", path("kept"), "--port", String(port), "--", ...cli("incr n")]).stdout;
  assert.deepEqual([count(), count()], ["1\n", "2\n"]);
});

test("run leaves alone the files of the server that its config file is for", () => {
  const conf = "daemonize yes\npidfile redis.pid\nlogfile redis.log\nunixsocket redis.sock";
  const path = folderWith({ "redis.conf": conf, "redis.pid": "42\n" });
  const { stdout, stderr } = merzdb(["run", "redis.conf", "--", "sh", "-c", "cat redis.pid; ls"], { cwd: path() });
  assert.equal(stdout + stderr, "42\nredis.conf\nredis.pid\n");
  assert.deepEqual(readdirSync(path()), ["redis.conf", "redis.pid"]);
});

test("run passes a signal on, and serves until the command has ended", async (t) => {
  const script = `
    for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => {
      const socket = require("net").connect(process.env.REDIS_PORT, process.env.REDIS_HOST).end("ECHO " + name + "\\r\\n");
      socket.on("data", (reply) => process.stdout.write(reply, () => process.exit(3)));
    });
    setInterval(() => {}, 1000);
    console.log("up");`;
  for (const [signal, status] of [
    ["SIGINT", 3],
    ["SIGTERM", 3],
    ["SIGHUP", 129],
  ]) {
    const { child, output } = await start(t, ["run", NODE, "-e", script], /up/);
    child.kill(signal);
    assert.deepEqual(await once(child, "close"), [status, null]);
    assert.equal(output().includes(signal), status === 3);
  }
});

test("run names what is wrong", () => {
  for (const [args, status, message] of [
    [[], 1, /give a command/],
    [["--maxmemory", "1mb", "true"], 1, /give a command/],
    [["--maxmemroy", "1mb", "--", "true"], 1, /Did you mean 'maxmemory'/],
    [["--", "./missing"], 127, /cannot run '.\/missing': there is no such command/],
  ]) {
    const result = merzdb(["run", ...args]);
    assert.equal(result.status, status);
    assert.match(result.stderr, message);
  }
});

test("the start prints the URL and the folder first, and --memory keeps nothing", async (t) => {
  const path = folderWith();
  for (const [flags, where, files] of [
    [["--memory"], "in memory: nothing is kept", []],
    [["--dir", "data"], `with its data in ${path("data")}`, ["data"]],
  ]) {
    const port = String(await freePort());
    const { child, output } = await start(t, [...flags, "--port", port, "--io-threads", "4"], /Ready/, path());
    assert.match(output().split("\n")[0], new RegExp(`is at redis://127.0.0.1:${port}, ${where}$`));
    assert.equal(merzdb(["cli", "-p", port, "set", "k", "v"]).stdout, "OK\n");
    child.kill("SIGINT");
    await once(child, "close");
    assert.deepEqual(readdirSync(path()), files);
  }
  assert.match(merzdb(["--memory", "1gb"]).stderr, /takes no value.*--maxmemory/);
  assert.match(merzdb(["--memory", "--dir", "x"]).stderr, /cannot go with --dir/);
  assert.match(merzdb(["--appendonly", "yes", "--memory"]).stderr, /cannot go with --appendonly/);
});

test("a busy port gets a hint", async (t) => {
  const other = createServer().listen(0, "127.0.0.1");
  t.after(() => other.close());
  await once(other, "listening");
  const { port } = other.address();
  const { status, stderr } = merzdb(["--memory", "--port", String(port)]);
  assert.equal(status, 1);
  assert.match(stderr, new RegExp(`Another program has port ${port}.*\n.*--port \\d+`));
});

test("the help fits a screen, and leads to the rest", () => {
  const { stdout } = merzdb(["--help"]);
  assert.ok(stdout.split("\n").length <= 25, stdout);
  assert.equal(merzdb(["help"]).stdout, stdout);
  assert.match(merzdb(["help", "settings"]).stdout, /^--appendfsync everysec\n {4}\w/m);
  assert.match(merzdb(["help", "maxmemory"]).stdout, /^(--\S*maxmemory.*\n.*\n)+$/);
  assert.match(merzdb(["help", "run"]).stdout, /^Usage: merzdb run/);
  assert.equal(merzdb(["help", "nothing-like-it"]).status, 1);
});
