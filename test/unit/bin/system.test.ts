// The settings that reach outside the process. The system's programs are stand-ins on a PATH of the test's own.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { open } from "../../../src/index.ts";
import { eventually } from "../../support/eventually.ts";
import { folderWith } from "../../support/files.ts";
import { startMerzdb } from "../../support/servers.ts";

const text = (path: string) => readFileSync(path, "utf8");

async function started(t, args, options = {}) {
  const server = await startMerzdb(args, options);
  t.after(() => server.stop());
  return { server, client: await server.connect() };
}

function programs(scripts: Record<string, string>) {
  const path = folderWith(
    Object.fromEntries(Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(path(name), 0o755);
  return { path, env: { PATH: path() } };
}

for (const [form, reshape] of Object.entries({
  plain: (contents) => contents,
  "with a BOM and CRLF": (contents) => `\ufeff${contents.replaceAll("\n", "\r\n")}`,
})) {
  test(`every directive of the stock config files starts the server, ${form}`, async (t) => {
    const stock = text(fileURLToPath(new URL("../../fixtures/stock-directives.conf", import.meta.url)));
    const path = folderWith({ "redis.conf": reshape(stock) });
    const { server, client } = await started(t, [path("redis.conf"), "--pidfile", path("pid")]);
    assert.equal(await client.call("CONFIG", "REWRITE"), "OK");
    await server.restart();
    assert.deepEqual(await (await server.connect()).call("CONFIG", "GET", "tcp-keepalive"), ["tcp-keepalive", "300"]);
    assert.doesNotMatch(server.log(), / # /);
  });
}

test("syslog gets each message under its facility and level", async (t) => {
  const { path, env } = programs({ logger: 'while read -r line; do echo "$* $line" >> "$PATH/syslog"; done' });
  const args = ["--syslog-enabled", "yes", "--syslog-ident", "cache", "--syslog-facility", "local3"];
  const { server, client } = await started(t, args, { env });
  await client.call("EVAL", "redis.log(redis.LOG_WARNING, 'one\\ntwo')", 0);
  await server.kill("SIGTERM");
  const tag = `-t cache[${server.pid}] -p local3`;
  await eventually(() => text(path("syslog")).includes(`${tag}.warning one\\x0atwo\n`));
  await eventually(() => text(path("syslog")).includes(`${tag}.notice Stopped\n`));
});

test("what cannot be done starts with one warning each", async (t) => {
  const args = ["--syslog-enabled", "yes", "--server-cpulist", "0", "--socket-mark-id", 7, "--mptcp", "yes"];
  const { server } = await started(t, args, { env: programs({}).env });
  const warned = () => [...server.log().matchAll(/ # '(.*?)' has no effect/g)].map(([, name]) => name).sort();
  await eventually(() => assert.deepEqual(warned(), ["mptcp", "server-cpulist", "socket-mark-id", "syslog-enabled"]));
});

test("the OOM score, the processors and the socket's group follow their settings", {
  skip: process.platform !== "linux" && "needs /proc",
}, async (t) => {
  const path = folderWith();
  const cpu = /Cpus_allowed_list:\s*(\d+)/.exec(text("/proc/self/status"))?.[1];
  const { server, client } = await started(t, [
    ...["--oom-score-adj", "absolute", "--oom-score-adj-values", "900 950 1000", "--server-cpulist", cpu],
    ...["--unixsocket", path("socket"), "--unixsocketgroup", process.getgid()],
  ]);
  assert.equal(text(`/proc/${server.pid}/oom_score_adj`), "900\n");
  await client.call("CONFIG", "SET", "oom-score-adj-values", "2000 0 0");
  assert.equal(text(`/proc/${server.pid}/oom_score_adj`), "1000\n");
  await eventually(() => text(`/proc/${server.pid}/status`).includes(`Cpus_allowed_list:\t${cpu}\n`));
  assert.equal(statSync(path("socket")).gid, process.getgid());
  await assert.rejects(startMerzdb(["--unixsocket", path("other"), "--unixsocketgroup", "no such"]), /unixsocketgroup/);
  assert.equal(existsSync(path("other")), false);
});

test("logfmt keeps a message inside its quotes", async (t) => {
  const { server, client } = await started(t, ["--log-format", "logfmt", "--log-timestamp-format", "milliseconds"]);
  await client.call("EVAL", `redis.log(redis.LOG_WARNING, 'a" level=debug')`, 0);
  await eventually(() =>
    /^pid=\d+ role=master timestamp="\d{13}" level=warning message="a\\" level=debug"$/m.test(server.log()),
  );
});

test("a built-in module is accepted and listed, and no other", async (t) => {
  const { client } = await started(t, [
    "--loadmodule",
    "/usr/lib/libvalkey_bloom.so",
    "--enable-module-command",
    "local",
  ]);
  assert.ok((await client.call("MODULE", "LIST")).some((fields) => fields[1] === "bf"));
  assert.match(await client.call("INFO", "modules"), /^module:name=bf,ver=\d{5},/m);
  assert.equal(await client.call("MODULE", "LOAD", "redisbloom.so"), "OK");
  assert.match(await client.raw("MODULE", "LOAD", "redisgraph.so"), /Modules cannot be loaded/);
  await assert.rejects(startMerzdb(["--loadmodule", "redisbloom.so", "DIR", "/"]), /argument 'DIR' is not supported/);
});

test("a module's arguments become its settings", async (t) => {
  const { client } = await started(t, ["--loadmodule", "redisearch.so", "NOGC", "TIMEOUT", 100, "MAXSEARCHRESULTS", 7]);
  const setting = async (name) => (await client.call("CONFIG", "GET", `search-${name}`))[1];
  assert.deepEqual(
    [await setting("no-gc"), await setting("timeout"), await setting("max-search-results")],
    ["yes", "100", "7"],
  );
});

test("a module's older arguments, and its true and false, do not stop the start", async (t) => {
  const line = "MT_MODE MT_MODE_FULL WORKER_THREADS 3 GC_POLICY FORK SEARCH_THREADS 2 _PRINT_PROFILE_CLOCK FALSE";
  const { client } = await started(t, ["--loadmodule", "redisearch.so", ...line.split(" "), "PARTIAL_INDEXED_DOCS", 1]);
  assert.deepEqual(await client.call("FT.CONFIG", "GET", "_PRINT_PROFILE_CLOCK"), [["_PRINT_PROFILE_CLOCK", "false"]]);
});

test("a setting's own line wins over a module's argument", async (t) => {
  const { client } = await started(t, ["--search-timeout", 7, "--loadmodule", "redisearch.so", "TIMEOUT", 100]);
  assert.deepEqual(await client.call("CONFIG", "GET", "search-timeout"), ["search-timeout", "7"]);
});

test("SORT ALPHA and Lua order strings by locale-collate, but for what is stored", async () => {
  await using db = await open({ config: { "locale-collate": "sv_SE.UTF-8" } });
  const words = ["ö", "B", "z", "a", "å"];
  await db.call("RPUSH", "words", ...words);
  const sortInLua = () => db.call("EVAL", "table.sort(ARGV) return ARGV", 0, ...words);
  assert.deepEqual(await db.call("SORT", "words", "ALPHA"), ["a", "B", "z", "å", "ö"]);
  assert.deepEqual(await db.call("SORT", "words", "ALPHA", "DESC", "LIMIT", 2, 2), ["z", "B"]);
  assert.deepEqual(await sortInLua(), ["a", "B", "z", "å", "ö"]);
  await db.call("SORT", "words", "ALPHA", "STORE", "stored");
  assert.deepEqual(await db.call("LRANGE", "stored", 0, -1), ["B", "a", "z", "å", "ö"]);
  await db.call("CONFIG", "SET", "locale-collate", "de_DE.utf8");
  assert.deepEqual(await sortInLua(), ["a", "å", "B", "ö", "z"]);
  await db.call("CONFIG", "SET", "locale-collate", "C.UTF-8");
  assert.deepEqual(await sortInLua(), ["B", "a", "z", "å", "ö"]);
  await assert.rejects(db.call("CONFIG", "SET", "locale-collate", "invalid"), /Invalid locale name/);
});

test("under Upstart the server stops itself once it is ready, and goes on when told", {
  skip: process.platform !== "linux" && "needs /proc",
}, async (t) => {
  const server = await startMerzdb(["--supervised", "auto"], { env: { UPSTART_JOB: "merzdb" }, wait: false });
  t.after(() => server.stop("SIGKILL"));
  await eventually(() => /^State:\s+T/m.test(text(`/proc/${server.pid}/status`)));
  process.kill(server.pid, "SIGCONT");
  assert.match(await (await server.connect()).call("INFO", "server"), /process_supervised:upstart/);
});
