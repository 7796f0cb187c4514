import assert from "node:assert/strict";
import { after, beforeEach, test } from "node:test";
import type { Client } from "../../../support/client.ts";
import { eventually } from "../../../support/eventually.ts";
import { info } from "../../../support/info.ts";
import { startMerzdb } from "../../../support/servers.ts";

const server = await startMerzdb(["--enable-debug-command", "local"]);
const admin = await server.connect();
after(() => server.stop());
beforeEach(() =>
  admin.pipeline([["CLIENT", "UNPAUSE"], ["CLIENT", "KILL", "SKIPME", "yes"], ["FLUSHALL"], ["CONFIG", "RESETSTAT"]]),
);

const LONG_MS = 600_000;

async function fieldsOf(id: unknown): Promise<Record<string, string>> {
  const line = String(await admin.call("CLIENT", "LIST", "ID", String(id)));
  return Object.fromEntries(
    line
      .trim()
      .split(" ")
      .map((field) => field.split("=")),
  );
}

const untilBlocked = (count: number) => eventually(async () => (await info(admin)).blocked_clients === String(count));

async function readMany(client: Client, count: number) {
  const values = [];
  while (values.length < count) values.push(await client.read());
  return values;
}

test("CLIENT LIST shows a connection's state", async () => {
  const client = await server.connect();
  const id = await client.call("CLIENT", "ID");
  await client.pipeline([
    ["CLIENT", "SETNAME", "worker"],
    ["SELECT", 3],
    ["CLIENT", "NO-EVICT", "on"],
    ["CLIENT", "NO-TOUCH", "on"],
  ]);
  await client.pipeline([["WATCH", "a", "b"], ["MULTI"], ["GET", "a"]]);
  const { name, db, flags, multi, watch, cmd, addr } = await fieldsOf(id);
  assert.deepEqual([name, db, flags, multi, watch, cmd], ["worker", "3", "xeT", "1", "2", "get"]);
  assert.equal(addr, `127.0.0.1:${client.socket.localPort}`);
  await client.call("RESET");
  assert.equal((await fieldsOf(id)).flags, "N");
});

test("CLIENT KILL closes those that match every filter, and spares the caller unless told", async () => {
  const [first, second] = [await server.connect(), await server.connect()];
  const id = String(await first.call("CLIENT", "ID"));
  assert.equal(await admin.call("CLIENT", "KILL", "ID", id, "MAXAGE", 1000), 0);
  assert.equal(await first.call("CLIENT", "KILL", "ID", id), 0);
  assert.equal(await first.call("CLIENT", "KILL", "ID", id, "SKIPME", "no"), 1);
  await first.closed();
  assert.equal(await admin.call("CLIENT", "KILL", `127.0.0.1:${second.socket.localPort}`), "OK");
  await second.closed();
});

test("a write pause holds back writes and expiry, and lets reads through", async () => {
  const [writer, transaction] = [await server.connect(), await server.connect()];
  await transaction.pipeline([["MULTI"], ["INCR", "n"]]);
  await admin.pipeline([["MULTI"], ["SET", "brief", 1, "PX", 1], ["CLIENT", "PAUSE", LONG_MS, "WRITE"], ["EXEC"]]);
  writer.send("SET", "k", "v");
  transaction.send("EXEC");
  await untilBlocked(2);
  await eventually(async () => (await admin.call("GET", "brief")) === null);
  assert.deepEqual([await admin.call("DBSIZE"), await admin.call("RANDOMKEY")], [1, "brief"]);
  await admin.call("CLIENT", "UNPAUSE");
  assert.deepEqual([await writer.read(), await transaction.read()], ["OK", [1]]);
  await eventually(async () => (await info(admin)).expired_keys === "1");
});

test("a full pause ends by itself", async () => {
  const [before] = await admin.pipeline([["TIME"]]);
  const [, later] = await admin.pipeline([["CLIENT", "PAUSE", 50], ["TIME"]]);
  const ms = ({ items = [] }: typeof before) => Number(items[0].text) * 1000 + Number(items[1].text) / 1000;
  assert.ok(ms(later) - ms(before) >= 48);
});

test("CLIENT REPLY drops the replies of errors, transactions and postponed commands too", async () => {
  const client = await server.connect();
  await admin.call("CLIENT", "PAUSE", LONG_MS, "WRITE");
  client.write("CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\n");
  await untilBlocked(1);
  await admin.call("CLIENT", "UNPAUSE");
  client.write(
    "CLIENT REPLY OFF\r\nNOSUCH\r\nMULTI\r\nINCR n\r\nEXEC\r\nBLPOP none 0.001\r\nCLIENT REPLY SKIP\r\nINCR n\r\n",
  );
  client.write("CLIENT REPLY ON\r\nGET n\r\n");
  assert.deepEqual(await readMany(client, 3), [2, "OK", "4"]);
});

test("CLIENT NO-TOUCH leaves a key idle, but for TOUCH", async () => {
  const client = await server.connect();
  await client.pipeline([
    ["SET", "k", "v"],
    ["CLIENT", "NO-TOUCH", "ON"],
  ]);
  await eventually(
    async () => (await client.call("GET", "k")) === "v" && (await admin.call("OBJECT", "IDLETIME", "k")) !== 0,
  );
  const [, , , result] = await client.pipeline([["MULTI"], ["TOUCH", "k"], ["OBJECT", "IDLETIME", "k"], ["EXEC"]]);
  assert.equal(result.raw, "*2\r\n:1\r\n:0\r\n");
});

test("MONITOR shows each command once, in order, escaped, and without passwords", async () => {
  const [monitor, client] = [await server.connect(), await server.connect()];
  await monitor.call("MONITOR");
  client.send("BLPOP", "list", 0);
  const lines = [await monitor.read()];
  await admin.pipeline([
    ["RPUSH", "list", 'a"\r\n\xff'],
    ["AUTH", "nobody", "secret"],
    ["HELLO", 2, "AUTH", "nobody", "secret"],
    ["CONFIG", "GET", "port"],
    ["MULTI"],
    ["EVAL", "redis.call('PING')", 0],
    ["EXEC"],
  ]);
  lines.push(...(await readMany(monitor, 7)));
  assert.deepEqual(
    lines.map((line) => String(line).replace(/^\d{10}\.\d{6} (\[0 127\.0\.0\.1:\d+\] )?/, "")),
    [
      '"BLPOP" "list" "0"',
      String.raw`"RPUSH" "list" "a\"\r\n\xff"`,
      '"AUTH" "(redacted)" "(redacted)"',
      '"HELLO" "2" "AUTH" "(redacted)" "(redacted)"',
      '"MULTI"',
      `"EVAL" "redis.call('PING')" "0"`,
      '[0 lua] "PING"',
      '"EXEC"',
    ],
  );
  await assert.rejects(monitor.call("GET", "k"), /can't interact with the keyspace/);
});

test("a monitor that never reads is closed", async () => {
  const monitor = await server.connect();
  const id = await monitor.call("CLIENT", "ID");
  await monitor.call("MONITOR");
  monitor.socket.pause();
  const value = "v".repeat(4 * 2 ** 20);
  for (let sent = 0; sent < 24; sent++) await admin.call("SET", "k", value);
  assert.equal(await admin.call("CLIENT", "LIST", "ID", String(id)), "");
});

test("the slow log shortens commands and hides passwords", async () => {
  await admin.pipeline([
    ["CONFIG", "SET", "slowlog-log-slower-than", 0],
    ["SLOWLOG", "RESET"],
  ]);
  await admin.pipeline([
    ["RPUSH", "x".repeat(130), ...Array.from({ length: 40 }, () => "m")],
    ["ACL", "SETUSER", "someone", ">secret"],
    ["CONFIG", "SET", "requirepass", "secret", "no-such-setting", 1],
  ]);
  const [config, acl, push] = ((await admin.call("SLOWLOG", "GET", 3)) as string[][][]).map((entry) => entry[3]);
  await admin.call("CONFIG", "SET", "slowlog-log-slower-than", 10_000);
  assert.deepEqual(config, ["CONFIG", "SET", "requirepass", "(redacted)", "no-such-setting", "1"]);
  assert.ok(!acl.join().includes("secret"));
  assert.deepEqual([push.length, push[1].slice(128), push[31]], [32, "... (2 more bytes)", "... (11 more arguments)"]);
});

test("INFO counts calls, refusals, failures and bytes", async () => {
  await admin.pipeline([["SET", "k", "v"], ["GET", "k"], ["GET", "none"], ["GET"], ["LPOP", "k"]]);
  const fields = await info(admin, "everything");
  assert.match(fields.cmdstat_get, /^calls=2,usec=\d+,usec_per_call=[\d.]+,rejected_calls=1,failed_calls=0$/);
  assert.match(fields.cmdstat_lpop, /^calls=1,.*,failed_calls=1$/);
  const { errorstat_ERR, errorstat_WRONGTYPE, keyspace_hits, keyspace_misses, total_commands_processed } = fields;
  assert.deepEqual(
    [errorstat_ERR, errorstat_WRONGTYPE, keyspace_hits, keyspace_misses, total_commands_processed],
    ["count=1", "count=1", "1", "1", "5"],
  );
  assert.ok(Number(fields.total_net_input_bytes) > 100 && Number(fields.total_net_input_bytes) < 200);
});

test("memory figures follow the data", async () => {
  const usedBytes = async () => Number((await info(admin, "memory")).used_memory);
  const before = await usedBytes();
  await admin.call("SETRANGE", "big", 999_999, "x");
  const sizeBytes = Number(await admin.call("MEMORY", "USAGE", "big"));
  assert.ok(sizeBytes >= 1e6 && Math.abs((await usedBytes()) - before - sizeBytes) < 1000);
  await admin.call("DEL", "big");
  const stats = (await admin.call("MEMORY", "STATS")) as unknown[];
  assert.ok(Number(stats[stats.indexOf("peak.allocated") + 1]) >= 1e6);
  assert.ok(Number(stats[stats.indexOf("total.allocated") + 1]) < before + 1000);
});

test("MEMORY STATS counts cached scripts and libraries", async () => {
  const library = "#!lua name=sized\nredis.register_function('sized', function() end)";
  await admin.call("SCRIPT", "LOAD", "return 1");
  await admin.call("FUNCTION", "LOAD", library);
  const stats = (await admin.call("MEMORY", "STATS")) as unknown[];
  assert.ok(Number(stats[stats.indexOf("lua.caches") + 1]) >= "return 1".length);
  assert.ok(Number(stats[stats.indexOf("functions.caches") + 1]) >= library.length);
});

test("loading a module is closed by default, and ACL rules may name it", async () => {
  for (const verb of ["LOAD", "LOADEX", "UNLOAD"]) {
    await assert.rejects(admin.call("MODULE", verb, "x"), /MODULE command not allowed/);
    assert.equal(await admin.call("ACL", "SETUSER", "plain", `-module|${verb}`), "OK");
  }
});

test("DEBUG SET-ACTIVE-EXPIRE 0 leaves expired keys for look-ups to find", async () => {
  await admin.pipeline([
    ["DEBUG", "SET-ACTIVE-EXPIRE", 0],
    ["SET", "k", "v", "PX", 1],
    ["DEBUG", "SLEEP", 0.15],
  ]);
  await admin.call("PING");
  assert.equal(await admin.call("DBSIZE"), 1);
  await admin.call("DEBUG", "SET-ACTIVE-EXPIRE", 1);
  await eventually(async () => (await admin.call("DBSIZE")) === 0);
  await assert.rejects(admin.call("DEBUG", "SEGFAULT"), /unknown subcommand .* 'SEGFAULT'/);
});
