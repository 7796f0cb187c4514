import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../../../../src/index.ts";
import { refuseMemory } from "../../../support/memory.ts";
import { range } from "../../../support/recording-engine.ts";
import { withIndex } from "./support.ts";

const DEFINITION = "PREFIX 1 doc: SCHEMA t TEXT n NUMERIC g TAG SORTABLE";

function fill(server, count, text = "hello") {
  for (let at = 0; at < count; at++) server.raw("HSET", `doc:${at}`, "t", `${text} w${at}`, "n", at, "g", `g${at % 7}`);
}

test("an index follows every way in which a key can come or go", () => {
  const { server, find } = withIndex(DEFINITION);
  const after = (command, keys) => {
    server.call(...command.split(" "));
    assert.deepEqual(find("hello").sort(), keys, command);
  };
  after("HSET doc:1 t hello", ["doc:1"]);
  after("COPY doc:1 doc:2", ["doc:1", "doc:2"]);
  after("RENAME doc:2 other", ["doc:1"]);
  after("RENAME other doc:3", ["doc:1", "doc:3"]);
  after("MOVE doc:3 1", ["doc:1"]);
  after("SWAPDB 0 1", ["doc:3"]);
  after("SWAPDB 0 1", ["doc:1"]);
  server.call("RESTORE", "doc:4", 0, server.call("DUMP", "doc:1"));
  after("SET doc:1 hello", ["doc:4"]);
  after("HDEL doc:4 t", []);
});

test("a transaction and a script see their own writes", () => {
  const { server } = withIndex(DEFINITION);
  for (const command of ["MULTI", "HSET doc:1 t one", "FT.SEARCH idx one NOCONTENT"])
    server.call(...command.split(" "));
  assert.deepEqual(server.call("EXEC"), [1, [1, "doc:1"]]);
  const script = "redis.call('HSET', 'doc:2', 't', 'two') return redis.call('FT.SEARCH', 'idx', 'two', 'NOCONTENT')";
  assert.deepEqual(server.call("EVAL", script, 0), [1, "doc:2"]);
});

test("an expired key or field is never found, though nothing has deleted it yet", () => {
  const { server, find } = withIndex(DEFINITION);
  fill(server, 3);
  server.call("PEXPIRE", "doc:0", 10);
  server.call("HPEXPIRE", "doc:1", 10, "FIELDS", 1, "t");
  server.call("HPEXPIRE", "doc:1", 30, "FIELDS", 1, "n");
  const replica = server.replica();
  for (const [elapsedMs, query, keys] of [
    [10, "hello", ["doc:0", "doc:1", "doc:2"]],
    [1, "hello", ["doc:2"]],
    [0, "@n:[0 1]", ["doc:1"]],
    [20, "@n:[0 1]", []],
  ] as const) {
    server.nowMs += elapsedMs;
    replica.nowMs += elapsedMs;
    assert.deepEqual(find(query), keys);
    assert.deepEqual(replica.call("FT.SEARCH", "idx", query, "NOCONTENT").slice(1), keys);
  }
});

test("a key enters once the field that kept it out has expired, though nothing has deleted that yet", () => {
  const { server, find } = withIndex(`FILTER !exists(@hidden) ${DEFINITION}`);
  fill(server, 300);
  for (let at = 0; at < 300; at++) {
    const field = at % 2 ? "hidden" : "n";
    server.call("HSETEX", `doc:${at}`, "PX", 5, "FIELDS", 1, "other", "first to go");
    server.call("HSETEX", `doc:${at}`, "PX", at < 200 ? 10 : 20, "FIELDS", 1, field, "no number");
  }
  server.call("DEL", "doc:0");
  server.call("HPERSIST", "doc:1", "FIELDS", 1, "hidden");
  const replica = server.replica();
  for (const [elapsedMs, count] of [
    [6, 0],
    [5, 198],
    [10, 298],
  ]) {
    server.nowMs += elapsedMs;
    replica.nowMs += elapsedMs;
    assert.equal(find("hello").length, count);
    assert.deepEqual(replica.call("FT.SEARCH", "idx", "hello", "LIMIT", 0, 0), [count]);
  }
});

test("an evicted key is not found", () => {
  const { server, find } = withIndex(DEFINITION);
  fill(server, 3000);
  server.call(
    "CONFIG",
    "SET",
    "maxmemory-policy",
    "allkeys-random",
    "maxmemory",
    server.engine.memory.usedBytes - 20_000,
  );
  server.advance(200);
  const found = find("hello");
  assert.ok(found.length < 3000);
  assert.deepEqual(found.sort(), server.call("KEYS", "*").sort());
});

test("a write to a field that is not indexed costs no indexing", () => {
  const { server, info } = withIndex(DEFINITION);
  fill(server, 1);
  server.call("HINCRBY", "doc:0", "views", 1);
  server.call("EXPIRE", "doc:0", 100);
  assert.equal(info("max_doc_id"), 1);
  server.call("HINCRBY", "doc:0", "n", 1);
  assert.equal(info("max_doc_id"), 2);
});

test("a value of the wrong kind keeps its key out, and FT.INFO names it", () => {
  const { server, find, info } = withIndex(DEFINITION);
  fill(server, 2);
  server.call("HSET", "doc:1", "n", "many");
  assert.deepEqual(find("*"), ["doc:0"]);
  assert.deepEqual(info("Index Errors").slice(0, 6), [
    ...[
      "indexing failures",
      1,
      "last indexing error",
      "Invalid numeric value: 'many'",
      "last indexing error key",
      "doc:1",
    ],
  ]);
});

test("rewriting the same keys for ever takes bounded memory, and dropping the index returns it", () => {
  const { server, find } = withIndex(DEFINITION);
  const { memory } = server.engine;
  const used = range(12, (round) => {
    fill(server, 1500, `round${round}`);
    server.advance(200);
    return memory.usedBytes;
  });
  assert.ok(Math.max(...used.slice(6)) <= Math.max(...used.slice(0, 6)) * 1.1, String(used));
  assert.deepEqual([find("round11").length, find("round10|round0")], [1500, []]);
  server.call("FLUSHALL");
  assert.deepEqual([server.call("FT._LIST"), memory.usedBytes < 10_000], [[], true]);
});

test("a query waits for an index that is being built while others go on, and a transaction finishes it", async (t) => {
  const db = await open({ config: { "search-timeout": 0 } });
  t.after(() => db.close());
  await db.call("EVAL", "for at = 1, 5000 do redis.call('HSET', at, 't', 'hello') end", 0);
  const [created, found] = [
    db.call("FT.CREATE", "a", "SCHEMA", "t", "TEXT"),
    db.call("FT.SEARCH", "a", "hello", "LIMIT", 0, 0),
  ];
  const info = await db.connect().call<unknown[]>("FT.INFO", "a");
  assert.deepEqual([await created, info[info.indexOf("indexing") + 1], await found], ["OK", 1, [5000]]);
  for (const command of ["MULTI", "FT.CREATE b SCHEMA t TEXT", "FT.SEARCH b hello LIMIT 0 0"])
    await db.call(...command.split(" "));
  assert.deepEqual(await db.call("EXEC"), ["OK", [5000]]);
});

test("definitions reach a replica, and only the primary deletes keys", () => {
  const { server } = withIndex(DEFINITION);
  fill(server, 2);
  for (const command of [
    "FT.ALTER idx SCHEMA ADD x TAG",
    "FT.ALIASADD other idx",
    "FT.SYNUPDATE idx g hello hi",
    "FT.DICTADD d word",
  ]) {
    server.call(...command.split(" "));
  }
  const replica = server.replica();
  assert.deepEqual(replica.call("FT.SEARCH", "other", "hi -@x:{y}", "LIMIT", 0, 0), [2]);
  assert.deepEqual(replica.call("FT.DICTDUMP", "d"), ["word"]);
  const { effects } = server.observe(() => server.call("FT.DROPINDEX", "idx", "DD"));
  assert.deepEqual(effects.filter((effect) => !/^(MULTI|EXEC)/.test(effect)).sort(), [
    ...["DEL doc:0", "DEL doc:1", "_FT._DROPINDEXIFX idx _FORCEKEEPDOCS"],
  ]);
});

test("a temporary index takes its keys with it once it has been idle", () => {
  const { server, find } = withIndex(`TEMPORARY 2 ${DEFINITION}`);
  fill(server, 2);
  server.advance(1500);
  assert.equal(find("*").length, 2);
  server.advance(1500);
  assert.equal(server.call("DBSIZE"), 2);
  server.advance(1000);
  assert.deepEqual([server.call("DBSIZE"), server.call("FT._LIST"), server.replica().call("FT._LIST")], [0, [], []]);
});

test("a user must be allowed every key that the index may cover", () => {
  const { server } = withIndex(DEFINITION);
  const tryAs = (rule, ...command) => {
    server.call("ACL", "SETUSER", "default", "resetkeys", rule);
    return server.raw(...command).startsWith("-NOPERM");
  };
  const rules = ["~doc:*", "~d*", "%R~doc:*", "~doc:1*", "~doc:", "%W~doc:*", "~doc:\\*", "~other:*"];
  const refused = rules.filter((rule) => tryAs(rule, "FT.SEARCH", "idx", "*"));
  assert.deepEqual(refused, rules.slice(3));
  assert.ok(tryAs("%R~doc:*", "FT.DROPINDEX", "idx", "DD"));
  assert.ok(tryAs("%R~doc:*", "FT.CREATE", "brief", "TEMPORARY", 1, ...DEFINITION.split(" ")));
  for (const command of ["FT.INFO idx", "FT.TAGVALS idx g", "FT.SPELLCHECK idx x", "FT.PROFILE idx SEARCH QUERY x"]) {
    assert.ok(tryAs("~other:*", ...command.split(" ")), command);
  }
});

test("a query that runs out of time fails, or returns a part where that is asked for", (t) => {
  const { server, search } = withIndex(DEFINITION);
  fill(server, 9000);
  let elapsedMs = 0;
  t.mock.method(server.engine.host, "elapsedMs", () => (elapsedMs += 300));
  assert.equal(server.raw("FT.SEARCH", "idx", "hello"), "-Timeout limit was reached\r\n");
  assert.equal(search("hello", "TIMEOUT", 0)[0], 9000);
  assert.match(server.raw("FT.PROFILE", "idx", "SEARCH", "QUERY", "hello"), /Warning\r\n\*1\r\n\+Timeout limit/);
  server.call("CONFIG", "SET", "search-on-timeout", "return");
  const [total] = search("hello");
  assert.ok(total > 0 && total < 9000);
});

test("an index that memory could not hold refuses queries, until it is made again", (t) => {
  const { server, find, info } = withIndex(DEFINITION);
  fill(server, 10);
  server.call("HSET", "big", "t", range(30_000, (at) => `word${at}`).join(" "));
  refuseMemory(t);
  server.call("RENAME", "big", "doc:big");
  t.mock.restoreAll();
  assert.deepEqual([info("num_docs"), info("Index Errors").at(-1)], [10, "OOM failure"]);
  for (const name of ["FT.SEARCH", "FT.AGGREGATE"]) {
    assert.match(server.raw(name, "idx", "*"), /^-ERR Index contains partial data/);
  }
  server.call("FT.DROPINDEX", "idx");
  server.call("FT.CREATE", "idx", ...DEFINITION.split(" "));
  assert.deepEqual(find("word1 word29999"), ["doc:big"]);
});
