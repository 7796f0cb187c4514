import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../../../../src/index.ts";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { eventually } from "../../../support/eventually.ts";
import { JsonServer, payloadOf } from "./support.ts";

/** What DUMP gave on Valkey 9.1.2 with valkey-json. */
const VALKEY_PAYLOAD =
  "078145e25238df912c0305357b2262223a312e352c2232223a5b393030373139393235343734303939332c6e756c6c2c747275655d2c2261223a22c3a95c6e227d005000be0dbfdececee922";

const LARGE = JSON.stringify({
  text: 'a "long" é'.repeat(20_000),
  rows: Array.from({ length: 20_000 }, (_, id) => ({ id, vector: [0.5, id % 7] })),
});

/** The text of a document that was saved with these fields, or the error. */
function restored(version, write) {
  const server = new JsonServer();
  const reply = server.raw("RESTORE", "k", 0, payloadOf(version, write));
  return reply === "+OK\r\n" ? server.call("JSON.GET", "k") : reply;
}

const fromCbor = (hex) => restored(4, (fields) => fields.string(Bytes.from(Buffer.from(hex, "hex"))));

test("a payload from valkey-json loads, and ours has the same body", () => {
  const server = new JsonServer();
  const payload = Buffer.from(VALKEY_PAYLOAD, "hex").toString("latin1");
  assert.equal(server.raw("RESTORE", "k", 0, payload), "+OK\r\n");
  assert.equal(server.call("JSON.GET", "k"), '{"b":1.5,"2":[9007199254740993,null,true],"a":"é\\n"}');
  assert.equal(server.dump("k").slice(0, -10), payload.slice(0, -10));
});

test("the older encodings load", () => {
  const tree = (fields) => {
    fields.integer(0x20).integer(1).integer(0x80).text("a").integer(0x40).integer(5);
    fields.integer(1).integer(2).text("s").integer(4).double(2).integer(8).integer(-5n).integer(0x10).text("1");
  };
  assert.equal(restored(0, tree), '{"a":[null,"s",2.0,-5,true]}');
  assert.equal(
    restored(2, (fields) => fields.text("12").integer(1).text("index").text("field")),
    "12",
  );
  assert.match(
    restored(3, (fields) => fields.text("{")),
    /^-ERR Bad data format/,
  );
  assert.match(
    restored(5, (fields) => fields.text("1")),
    /^-ERR Bad data format/,
  );
});

test("CBOR loads, and is refused when it is cut short", () => {
  // The first ten are examples from RFC 8949, and the rest have the tags of RFC 8746.
  for (const [hex, text] of [
    ["1bffffffffffffffff", "18446744073709551615"],
    ["3903e7", "-1000"],
    ["f93e00", "1.5"],
    ["f90001", "5.960464477539063e-8"],
    ["fa47c35000", "100000.0"],
    ["fb3ff199999999999a", "1.1"],
    ["f6", "null"],
    ["62c3bc", '"ü"'],
    ["a26161016162820203", '{"a":1,"b":[2,3]}'],
    ["826161a161626163", '["a",{"b":"c"}]'],
    ["d84842ff7f", "[-1,127]"],
    ["d84544ffff0100", "[65535,1]"],
    ["d84f48feffffffffffffff", "[-2]"],
    ["d85444003c662e", "[1.0,0.1]"],
    ["d85544cdcccc3d", "[0.1]"],
    ["da0001000042c03f", "[1.5]"],
  ]) {
    assert.equal(fromCbor(hex), text);
    assert.match(fromCbor(hex.slice(0, -2)), /^-ERR Bad data format/);
  }
  for (const hex of ["9bffffffffffffffff", "f97c00", "61ff", "0101", `${"81".repeat(200)}01`]) {
    assert.match(fromCbor(hex), /^-ERR Bad data format/);
  }
});

test("narrow floats stay narrow through a dump", () => {
  const server = new JsonServer();
  const vector = Array.from({ length: 5000 }, (_, index) => Math.sin(index));
  for (const text of ['{"v":[0.1,0.2],"n":[-300,"x",1e30,true]}', JSON.stringify({ vector, more: LARGE })]) {
    server.call("JSON.SET", "k", "$", text.replace("-300", '"y",-300'), "FPHA", "FP16");
    server.raw("RESTORE", "copy", 0, server.dump("k"), "REPLACE");
    assert.ok(server.call("JSON.GET", "copy") === server.call("JSON.GET", "k"));
    const [[size], [copySize]] = ["k", "copy"].map((key) => server.call("JSON.DEBUG", "MEMORY", key, "$.*"));
    assert.equal(copySize, size);
  }
});

test("a snapshot holds a large document as it was, while it is edited", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "merzdb-json-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const db = await open({ dir, config: { appendonly: "no", save: "" } });
  await db.call("JSON.SET", "k", "$", LARGE);
  await db.call("BGSAVE");
  do {
    await db.call("JSON.ARRTRIM", "k", "$.rows", 10, -1);
    await db.call("JSON.SET", "k", "$.text", '"short"');
    await new Promise(setImmediate);
  } while (/rdb_bgsave_in_progress:1/.test(await db.call("INFO", "persistence")));
  await db.close();
  await using reopened = await open({ dir, config: { appendonly: "no", save: "" } });
  assert.ok((await reopened.call("JSON.GET", "k")) === LARGE);
});

test("edits reach the AOF, a replica and a clone", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "merzdb-json-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const db = await open({ dir });
  await using replica = await open();
  await db.call("CONFIG", "SET", "repl-diskless-sync-delay", 0);
  await db.call("JSON.SET", "k", "$", LARGE);
  await replica.call("REPLICAOF", "127.0.0.1", new URL(await db.listen()).port);
  await eventually(async () => (await replica.call("EXISTS", "k")) === 1);
  await db.call("JSON.DEL", "k", "$.rows[?(@.id % 3 == 0)]");
  await db.call("EVAL", "return redis.call('JSON.NUMINCRBY', KEYS[1], '$.rows[:500].id', 0.5)", 1, "k");
  await db.call("JSON.MERGE", "k", "$", '{"text":null,"last":true}');
  const text = await db.call("JSON.GET", "k");
  assert.ok(text.startsWith('{"rows":[{"id":1.5,') && text.endsWith('"last":true}'));
  await eventually(async () => (await replica.call("JSON.GET", "k")) === text);
  await replica.call("REPLICAOF", "NO", "ONE");
  await using clone = await db.clone();
  await db.close();
  await using reopened = await open({ dir });
  for (const other of [clone, reopened]) assert.ok((await other.call("JSON.GET", "k")) === text);
});

test("a document is a key like another", () => {
  const server = new JsonServer();
  server.call("JSON.SET", "a", "$", '{"n":1}');
  server.call("EXPIRE", "a", 10);
  server.call("JSON.SET", "a", "$", LARGE);
  server.call("RENAME", "a", "k");
  assert.deepEqual([server.call("TYPE", "k"), server.call("TTL", "k")], ["ReJSON-RL", 10]);
  assert.deepEqual(server.call("SCAN", 0, "TYPE", "ReJSON-RL"), ["0", ["k"]]);
  assert.match(server.call("GET", "k"), /^-WRONGTYPE/);
  for (const [condition, result] of [
    ["NX", []],
    ["XX", null],
  ]) {
    server.call("WATCH", "k");
    server.call("JSON.SET", "k", "$.text", "1", condition);
    server.call("MULTI");
    assert.deepEqual(server.call("EXEC"), result);
  }
  server.advance(10_001);
  assert.equal(server.call("JSON.GET", "k"), null);
});

test("documents take part in events, tracking, the @json category and eviction", () => {
  const server = new JsonServer();
  server.raw("HELLO", 3);
  server.raw("CONFIG", "SET", "notify-keyspace-events", "Kd");
  server.call("JSON.SET", "k", "$", '{"n":1,"list":[]}');
  server.raw("SUBSCRIBE", "__keyspace@0__:k");
  server.raw("CLIENT", "TRACKING", "ON");
  server.call("JSON.GET", "k");
  assert.equal(server.raw("JSON.ARRPOP", "k", "$.list"), "*1\r\n_\r\n");
  const heard = server.raw("JSON.NUMINCRBY", "k", "$.n", 1);
  for (const word of ["json.numincrby", "invalidate"]) assert.ok(heard.includes(word), heard);

  server.raw("ACL", "SETUSER", "reader", "on", "nopass", "~k", "+@json", "-@write");
  const verdict = (...words) => server.call("ACL", "DRYRUN", "reader", ...words);
  assert.equal(verdict("JSON.MGET", "k", "$"), "OK");
  assert.match(verdict("JSON.MGET", "k", "other", "$"), /access the 'other' key/);
  assert.match(verdict("JSON.DEBUG", "MEMORY", "other"), /access the 'other' key/);
  assert.match(verdict("JSON.DEL", "k"), /run the 'json.del' command/);

  server.raw("CONFIG", "SET", "maxmemory", "4mb", "maxmemory-policy", "allkeys-lru");
  for (let index = 0; index < 12; index++) assert.equal(server.call("JSON.SET", index, "$", LARGE), "OK");
  assert.ok(server.call("DBSIZE") < 10);
});

test("MIGRATE moves a large document with its expiry", async () => {
  await using source = await open();
  await using target = await open();
  await source.call("JSON.SET", "k", "$", LARGE);
  await source.call("EXPIRE", "k", 1000);
  await source.call("MIGRATE", "127.0.0.1", new URL(await target.listen()).port, "k", 0, 60_000);
  assert.equal(await source.call("EXISTS", "k"), 0);
  assert.ok((await target.call("JSON.GET", "k")) === LARGE && (await target.call("TTL", "k")) > 0);
});
