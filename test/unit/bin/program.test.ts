import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { get } from "node:http";
import { getPriority } from "node:os";
import { test } from "node:test";
import { open } from "../../../src/index.ts";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { folderWith } from "../../support/files.ts";
import { info } from "../../support/info.ts";
import { freePort } from "../../support/ports.ts";
import { MERZDB_BIN, startMerzdb } from "../../support/servers.ts";

const text = (path: string) => readFileSync(path, "utf8");

test("a daemon takes its config from standard input, keeps a pidfile, and reports a failed start", async (t) => {
  const [parent, port] = [folderWith(), await freePort()];
  const path = (name = "") => parent(`made at start/${name}`);
  const input = `daemonize yes\nbind 127.0.0.1\ndir '${path()}'\npidfile é.pid\nlogfile é.log\nappendonly no\nsave ""`;
  const run = () => spawnSync(process.execPath, [MERZDB_BIN, "--port", String(port), "-"], { input, encoding: "utf8" });
  assert.equal(run().status, 0);
  const pid = Number(text(path("é.pid")));
  t.after(() => existsSync(path("é.pid")) && process.kill(pid, "SIGKILL"));
  const client = await connect(port);
  assert.equal((await info(client)).process_id, String(pid));

  const second = run();
  assert.equal(second.status, 1);
  assert.match(second.stderr, /^merzdb: .*EADDRINUSE/);
  assert.equal(Number(text(path("é.pid"))), pid);

  process.kill(pid, "SIGTERM");
  await client.closed();
  await eventually(() => !existsSync(path("é.pid")));
  assert.match(
    text(path("é.log")),
    new RegExp(`^${pid}:M \\d\\d \\w{3} \\d{4} [\\d:.]{12} \\* .*Ready to accept`, "m"),
  );
});

test("the log follows its level and format, survives rotation, and keeps a message on one line", async (t) => {
  const path = folderWith();
  const server = await startMerzdb(["--logfile", path("log"), "--enable-debug-command", "yes"]);
  t.after(() => server.stop());
  const client = await server.connect();
  const message = "a\nb\x1b[2J\u2028\u202eé";
  await client.call("DEBUG", "LOG", Buffer.from(message));
  assert.ok(text(path("log")).endsWith(`${String.raw`# DEBUG LOG: a\x0ab\x1b[2J\u2028\u202e`}é\n`));

  renameSync(path("log"), path("log.1"));
  await client.call("CONFIG", "SET", "log-format", "json", "loglevel", "warning");
  await client.call("EVAL", "redis.log(redis.LOG_NOTICE, 'unseen')", 0);
  await client.call("DEBUG", "LOG", Buffer.from(message));
  assert.match(text(path("log")), /^[ -~é]+\n$/);
  const entry = JSON.parse(text(path("log")));
  assert.deepEqual([entry.pid, entry.level, entry.message], [server.pid, "warning", `DEBUG LOG: ${message}`]);
});

test("the process title hides a password, and systemd hears of the start", {
  skip: process.platform !== "linux" && "needs /proc",
}, async (t) => {
  const path = folderWith({ "systemd-notify": '#!/bin/sh\necho "$@" > "$NOTIFY_SOCKET"\n' });
  chmodSync(path("systemd-notify"), 0o755);
  const env = { PATH: path(), NOTIFY_SOCKET: path("told") };
  const server = await startMerzdb(["--requirepass", "secret", "--supervised", "auto", "--daemonize", "yes"], { env });
  t.after(() => server.stop());
  const title = () => text(`/proc/${server.pid}/cmdline`).replaceAll("\0", "");
  assert.equal(title(), `merzdb 127.0.0.1:${server.port}`);
  await eventually(() => text(path("told")) === `--ready --pid=${server.pid}\n`);
  await server.restart(["--requirepass", "secret", "--set-proc-title", "no"]);
  assert.equal(title(), "merzdb");
});

test("on one core, V8's threads give way to the main thread and to those that write files", {
  skip: (spawnSync("taskset", ["-c", "0", "true"]).status !== 0 || getPriority() > 0) && "needs taskset and priority",
}, async (t) => {
  const server = await startMerzdb(["--appendonly", "yes"], { wrapper: ["taskset", "-c", "0"] });
  t.after(() => server.stop());
  const others = readdirSync(`/proc/${server.pid}/task`).filter((id) => Number(id) !== server.pid);
  assert.equal(getPriority(server.pid), getPriority());
  assert.deepEqual(new Set(others.map((id) => getPriority(Number(id)) - getPriority())), new Set([0, 7]));
});

test("the AOF of a server with renamed commands replays under other names", async (t) => {
  const args = ["--appendonly", "yes", "--rename-command", "del", "", "--rename-command", "incr"];
  const server = await startMerzdb([...args, "plus"]);
  t.after(() => server.stop());
  await (await server.connect()).pipeline([
    ["PLUS", "n"],
    ["SET", "k", "v"],
    ["EXPIRE", "k", -1],
  ]);
  await server.restart([...args, "more"]);
  assert.deepEqual(await (await server.connect()).call("MGET", "n", "k"), ["1", null]);
});

test("the metrics endpoint serves INFO's figures to local requests, and moves", async (t) => {
  const [port, nextPort] = [await freePort(), await freePort()];
  const server = await startMerzdb(["--metrics-port", port]);
  t.after(() => server.stop());
  const client = await server.connect();
  await client.pipeline([
    ["SET", "k", "v", "EX", 1000],
    ["GET", "k"],
    ["EVAL", `return {err='A"\\\\B oops'}`, 0],
  ]);
  const scrape = async (from: number) => (await fetch(`http://127.0.0.1:${from}/metrics`)).text();
  const lines = (await scrape(port)).split("\n");
  for (const line of [
    "# TYPE redis_commands_total counter",
    'redis_commands_total{cmd="get"} 1',
    'redis_db_keys_expiring{db="db0"} 1',
    "redis_keyspace_hits_total 1",
    String.raw`redis_errors_total{err="A\"\\B"} 1`,
  ]) {
    assert.ok(lines.includes(line), line);
  }
  assert.ok(!lines.some((line) => /nan$/i.test(line)));
  assert.equal((await fetch(`http://127.0.0.1:${port}/`)).status, 404);
  const [foreign] = await once(
    get({ host: "127.0.0.1", port, path: "/metrics", headers: { host: "example.com" } }),
    "response",
  );
  assert.equal(foreign.resume().statusCode, 403);

  await assert.rejects(client.call("CONFIG", "SET", "metrics-port", server.port), /not available/);
  assert.match(await scrape(port), /redis_up 1/);
  await client.call("CONFIG", "SET", "metrics-port", nextPort);
  await eventually(async () => (await scrape(nextPort)).includes("redis_up 1"));
  await assert.rejects(scrape(port));
});

test("an embedded database refuses the server program's settings", async () => {
  await assert.rejects(open({ config: { daemonize: "yes" } }), /'daemonize' applies only to the server program/);
});

test("each signal shuts down with the options of its own setting", async (t) => {
  const server = await startMerzdb(["--shutdown-on-sigint", "now", "SAVE"]);
  t.after(() => server.stop());
  for (const [signal, kept] of [
    ["SIGTERM", null],
    ["SIGINT", "v"],
  ] as const) {
    await (await server.connect()).call("SET", "k", "v");
    assert.equal(await server.kill(signal), 0);
    await server.restart();
    assert.equal(await (await server.connect()).call("GET", "k"), kept);
  }
  const client = await server.connect();
  assert.deepEqual(await client.call("CONFIG", "GET", "shutdown-on-sigint"), ["shutdown-on-sigint", "save now"]);
  await assert.rejects(client.call("CONFIG", "SET", "shutdown-on-sigterm", "save nosave"), /simultaneously/);
});

test("MIGRATE connects from bind-source-addr", {
  skip: process.platform !== "linux" && "needs 127.0.0.2",
}, async (t) => {
  await using target = await open();
  const server = await startMerzdb(["--bind-source-addr", "127.0.0.2"]);
  t.after(() => server.stop());
  const client = await server.connect();
  await client.call("SET", "k", "v");
  await client.call("MIGRATE", "127.0.0.1", new URL(await target.listen()).port, "k", 0, 30_000);
  assert.match(String(await target.call("CLIENT", "LIST")), / addr=127\.0\.0\.2:/);
});
