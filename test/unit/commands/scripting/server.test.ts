import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { Client } from "../../../support/client.ts";
import { eventually } from "../../../support/eventually.ts";
import { startMerzdb } from "../../../support/servers.ts";

async function start(t: TestContext, nodeFlags: string[] = []) {
  const server = await startMerzdb(["--lua-time-limit", 5], { nodeFlags });
  t.after(() => server.stop("SIGKILL"));
  return { server, caller: await server.connect(), other: await server.connect() };
}

const untilBusy = (client: Client) => eventually(async () => (await client.raw("PING")).startsWith("-BUSY"));

test("a long script makes others, new connections too, get BUSY until it is killed", async (t) => {
  const { server, caller, other } = await start(t);
  caller.send(
    "EVAL",
    "local function f() while true do redis.call('GET', KEYS[1]) end end\nwhile true do pcall(f) end",
    1,
    "k",
  );
  caller.send("ECHO", "next");
  await untilBusy(other);
  assert.match(await (await server.connect()).raw("GET", "k"), /^-BUSY .* SCRIPT KILL/);
  assert.match(await other.raw("FUNCTION", "KILL"), /^-BUSY /);
  assert.equal(await other.call("SCRIPT", "KILL"), "OK");
  assert.match(
    await caller.readRaw(),
    /^-ERR Script killed by user with SCRIPT KILL\.\.\. script: \w{40}, on @user_script:\d/,
  );
  assert.equal(await caller.read(), "next");

  await caller.call(
    "FUNCTION",
    "LOAD",
    "#!lua name=l\nredis.register_function('spin', function() while true do end end)",
  );
  caller.send("FCALL", "spin", 0, "argument");
  await untilBusy(other);
  const [, running] = (await other.call("FUNCTION", "STATS")) as unknown[][];
  assert.deepEqual(running.slice(0, 4), ["name", "spin", "command", ["FCALL", "spin", "0", "argument"]]);
  assert.equal(await other.call("FUNCTION", "KILL"), "OK");
  assert.match(await caller.readRaw(), /killed by user/);
});

test("a busy script inside a transaction ends with the right reply", async (t) => {
  const { caller } = await start(t);
  const script =
    "local stop = os.clock() + 0.05 repeat until os.clock() > stop return redis.call('INCRBY', KEYS[1], ARGV[1])";
  const replies = await caller.pipeline([
    ["MULTI"],
    ["INCR", "n"],
    ["EVAL", script, 1, "n", 10],
    ["INCR", "n"],
    ["EXEC"],
  ]);
  assert.equal(replies[4].raw, "*3\r\n:1\r\n:11\r\n:12\r\n");
});

test("a script that has written cannot be killed, but SHUTDOWN NOSAVE ends the server", async (t) => {
  const { server, caller, other } = await start(t);
  caller.send("EVAL", "redis.call('SET', 'k', 1) while true do end", 0);
  await untilBusy(other);
  assert.match(await other.raw("SCRIPT", "KILL"), /^-UNKILLABLE /);
  other.send("SHUTDOWN", "NOSAVE");
  assert.equal(await server.exited(), 0);
});

test("the server outlives runaway scripts on a small heap", async (t) => {
  const { caller } = await start(t, ["--max-old-space-size=64"]);
  for (const [script, error] of [
    ["local t = {} for i = 1, 1e9 do t[i] = i end", /not enough memory/],
    ["local t = {} for i = 1, 1e9 do t['k' .. i] = {} end", /not enough memory/],
    ["local s = 'x' while true do s = s .. s end", /not enough memory/],
    [
      "redis.call('SETRANGE', 'k', 2e6, 'x') local t = {} for i = 1, 500 do t[i] = redis.call('GET', 'k') end",
      /not enough memory/,
    ],
    ["local function f() f() end f()", /stack overflow/],
    ["local t = {} t[1] = t return t", /reached lua stack limit/],
  ] as const) {
    assert.match(await caller.raw("EVAL", script, 0), error);
  }
  assert.equal(await caller.raw("EVAL", "return {ok = ('\\n'):rep(8e6)}", 0), `+${" ".repeat(8e6)}\r\n`);
  assert.equal(await caller.call("EVAL", "return #string.gsub('a', 'a', ('%%'):rep(3e6))", 0), 3e6);
  assert.match(await caller.raw("EVAL", "return 1", 0, "x".repeat(80e6)), /not enough memory/);
  assert.match(await caller.raw("SCRIPT", "LOAD", "a=a.a ".repeat(45_000)), /not enough memory/);
  const hoard = "local t redis.register_function('hoard', function() for i = 1, 3000 do t = {t} end end)";
  await caller.call("FUNCTION", "LOAD", `#!lua name=l\n${hoard}`);
  while ((await caller.raw("FCALL", "hoard", 0)) === "$-1\r\n");
  // A collection may make room for a call or two, but functions cannot go on growing between samples.
  const later = await caller.pipeline(Array(20).fill(["FCALL", "hoard", 0]));
  assert.ok(later.filter(({ raw }) => /not enough memory/.test(raw)).length >= 10);
  await caller.call("FUNCTION", "FLUSH");
  assert.equal(await caller.call("EVAL", "return #string.rep('x', 1e7)", 0), 1e7);
});

test("a script cannot forge lines of the log", async (t) => {
  const { server, caller } = await start(t);
  await caller.call("EVAL", "server.log(server.LOG_WARNING, 'one\\ntwo\\27[0m', 3)", 0);
  await eventually(() => server.log().includes(String.raw`one\x0atwo\x1b[0m 3`));
});

test("MIGRATE is refused inside a script, and its password is kept out of MONITOR and the slow log", async (t) => {
  const { server, caller, other } = await start(t);
  await caller.call("SET", "k", "v");
  const script = "return redis.call('MIGRATE', '127.0.0.1', ARGV[1], 'k', 1, 1000)";
  assert.match(await caller.raw("EVAL", script, 0, server.port), /^-ERR MIGRATE is not supported inside a script/);
  await caller.call("CONFIG", "SET", "slowlog-log-slower-than", 0);
  await other.call("MONITOR");
  for (const options of ["AUTH secret", "COPY AUTH2 secret secret", "COPPY AUTH secret"]) {
    await caller.raw("MIGRATE", "127.0.0.1", server.port, "none", 0, 1000, ...options.split(" "));
    assert.doesNotMatch(await other.readRaw(), /secret/);
  }
  const slowLog = await caller.raw("SLOWLOG", "GET");
  assert.equal(slowLog.match(/\(redacted\)/g)?.length, 4);
  assert.doesNotMatch(slowLog, /secret/);
});

test("WAIT and WAITAOF answer the script that calls them, and not its client", async (t) => {
  const { caller } = await start(t);
  const script = "return {redis.call('WAIT', 1, 0) + 5, redis.call('WAITAOF', 0, 1, 0)}";
  assert.deepEqual(await caller.call("EVAL", script, 0), [5, [0, 0]]);
  assert.equal(await caller.call("PING"), "PONG");
});
