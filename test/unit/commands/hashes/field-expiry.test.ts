import assert from "node:assert/strict";
import { test } from "node:test";
import { ActiveExpiry } from "../../../../src/keyspace/expiry.ts";
import { ExpiryMode } from "../../../../src/keyspace/keyspace.ts";
import { Hash } from "../../../../src/types/hash.ts";
import { range, Server } from "../../../support/recording-engine.ts";

const SIZES = { packed: 1, large: 1000 };

/** A hash "h" with lasting fields, and a field "old" that has just expired unseen. */
function withExpiredField(lasting) {
  const server = new Server();
  if (lasting > 0) server.call("HSET", "h", ...range(lasting, (index) => [`f${index}`, 1]).flat());
  server.call("HSETEX", "h", "PX", 10, "FIELDS", 1, "old", 5);
  server.nowMs += 11;
  return server;
}

for (const [form, size] of Object.entries(SIZES)) {
  test(`a read deletes an expired field of a ${form} hash, after a snapshot has saved it`, () => {
    for (const read of [
      ["HGET", "h", "old"],
      ["HMGET", "h", "old", "old"],
      ["HRANDFIELD", "h"],
    ]) {
      const server = withExpiredField(size);
      const savedSizes = [];
      server.engine.keyspace.databases[0].store.beginSnapshot({
        save: (entry) => savedSizes.push(entry.as(Hash).size),
      });
      assert.deepEqual(
        server.observe(() => server.call(...read)),
        { effects: ["HDEL h old"], events: ["hexpired h"] },
      );
      assert.deepEqual(savedSizes, [size + 1]);
      assert.match(server.call("INFO", "stats"), /expired_subkeys:1\r/);
    }
  });

  test(`a replica hides an expired field of a ${form} hash, and a replay still sees it`, () => {
    const server = withExpiredField(size);
    const { keyspace } = server.engine;
    keyspace.expiryMode = ExpiryMode.hide;
    const observed = server.observe(() => {
      server.advance(1000);
      assert.equal(server.call("HGET", "h", "old"), null);
      assert.deepEqual(server.call("HTTL", "h", "FIELDS", 1, "old"), [-2]);
      assert.equal(server.call("HKEYS", "h").length, size);
      assert.equal(server.call("HRANDFIELD", "h", 5000).length, size);
      assert.deepEqual(server.call("HSCAN", "h", 0, "MATCH", "old", "COUNT", 5000), ["0", []]);
    });
    assert.deepEqual(observed, { effects: [], events: [] });
    keyspace.expiryMode = ExpiryMode.ignore;
    assert.equal(server.call("HINCRBY", "h", "old", 1), 6);
  });

  test(`fields of a ${form} hash expire unread after the key has moved`, () => {
    const server = new Server();
    const pairs = range(size, (index) => [`f${index}`, 1]).flat();
    // Other keys spread the deadline index over many groups.
    server.call("MSET", ...range(3000, (index) => [`other${index}`, 1]).flat());
    server.call("PEXPIRE", "other0", 1);
    server.advance(200);
    for (const key of ["a", "b", "c"]) server.call("HSETEX", key, "PX", 500, "FIELDS", size, ...pairs);
    server.call("RENAME", "a", "renamed");
    server.call("MOVE", "b", 1);
    server.call("COPY", "c", "copied", "DB", 2);
    assert.equal(server.call("RESTORE", "restored", 0, server.call("DUMP", "c")), "OK");
    const keyCount = () => server.engine.keyspace.databases.reduce((sum, db) => sum + db.store.size, 0);
    assert.match(server.call("INFO", "keyspace"), /db0:.*subexpiry=3\r\ndb1:.*subexpiry=1\r\ndb2:.*subexpiry=1\r/);
    server.advance(499);
    assert.equal(keyCount(), 2999 + 5);
    server.advance(101);
    assert.equal(keyCount(), 2999);
  });
}

test("a write to the last field, once it has expired, starts a new key", () => {
  const server = withExpiredField(0);
  server.call("EXPIRE", "h", 100);
  assert.deepEqual(
    server.observe(() => assert.equal(server.call("HINCRBY", "h", "old", 1), 1)),
    {
      effects: ["MULTI", "HDEL h old", "HINCRBY h old 1", "EXEC"],
      events: ["hexpired h", "del h", "new h", "hincrby h"],
    },
  );
  assert.equal(server.call("TTL", "h"), -1);
});

test("many fields with one deadline go in short steps", () => {
  const server = new Server();
  const { keyspace } = server.engine;
  server.call("HSETEX", "h", "PX", 10, "FIELDS", 20_000, ...range(20_000, (index) => [index, 1]).flat());
  keyspace.setTime(server.nowMs + 11);
  const expiry = new ActiveExpiry(keyspace);
  for (let before = 0; expiry.step(); before = keyspace.expiredFields)
    assert.ok(keyspace.expiredFields - before < 1000);
  assert.equal(keyspace.expiredFields, 20_000);
});

test("deadlines are propagated as absolute times, for the fields that changed", () => {
  const server = new Server();
  const at = server.nowMs + 5000;
  server.call("HSET", "h", "a", 1, "b", 2);
  const steps = [
    ["HEXPIRE h 5 FIELDS 2 a none", [1, -2], [`HPEXPIREAT h ${at} FIELDS 1 a`], ["hexpire"]],
    ["HEXPIRE h 9 NX FIELDS 1 a", [0], [], []],
    ["HINCRBYFLOAT h a 0.5", "1.5", ["HSET h a 1.5", `HPEXPIREAT h ${at} FIELDS 1 a`], ["hincrbyfloat"]],
    ["HPERSIST h FIELDS 2 a b", [1, -1], ["HPERSIST h FIELDS 1 a"], ["hpersist"]],
    ["HGETEX h FIELDS 1 a", ["1.5"], [], []],
    ["HGETEX h EX 5 FIELDS 2 b none", ["2", null], [`HPEXPIREAT h ${at} FIELDS 1 b`], ["hexpire"]],
    ["HSETEX h FNX FIELDS 2 c 1 a 1", 0, [], []],
    ["HSETEX h FXX FIELDS 2 a 1 c 1", 0, [], []],
    ["HSETEX h FNX EX 5 FIELDS 1 c 3", 1, ["HSET h c 3", `HPEXPIREAT h ${at} FIELDS 1 c`], ["hset", "hexpire"]],
    ["HSETEX h PXAT 1 FIELDS 1 c 4", 1, ["HSET h c 4", "HDEL h c"], ["hset", "hdel"]],
    ["HGETDEL h FIELDS 2 b b", ["2", null], ["HDEL h b b"], ["hdel"]],
    ["HEXPIRE h 0 FIELDS 1 a", [2], ["HDEL h a"], ["hdel", "del"]],
    ["HSETEX h FXX FIELDS 1 a 1", 0, [], []],
  ];
  for (const [line, reply, effects, events] of steps) {
    const observed = server.observe(() => assert.deepEqual(server.call(...line.split(" ")), reply, line));
    const unit = effects.length > 1 ? ["MULTI", ...effects, "EXEC"] : effects;
    assert.deepEqual(observed, { effects: unit, events: events.map((event) => `${event} h`) }, line);
  }
  assert.equal(server.call("DBSIZE"), 0);
});

test("HSETEX, HGETEX and HGETDEL refuse bad arguments and change nothing", () => {
  const server = new Server();
  const refusals = {
    "HSETEX h FNX FXX FIELDS 1 a 1": /Only one of FXX or FNX/,
    "HSETEX h EX 1 KEEPTTL FIELDS 1 a 1": /Only one of EX, PX/,
    "HSETEX h EX -1 FIELDS 1 a 1": /must be >= 0/,
    "HSETEX h PXAT 70368744177664 FIELDS 1 a 1": /invalid expire time in 'hsetex'/,
    "HSETEX h PERSIST FIELDS 1 a 1": /unknown argument: PERSIST/,
    "HSETEX h FIELDS 0 a 1": /invalid number of fields/,
    "HSETEX h FIELDS 2 a 1 b": /wrong number of arguments/,
    "HSETEX h FNX EX 1 FIELDS": /wrong number of arguments/,
    "HGETEX h EX 1 FIELDS": /wrong number of arguments/,
    "HGETEX h EX x FIELDS 1 a": /not an integer/,
    "HGETDEL h FIELDS 2 a": /must match the number of arguments/,
  };
  for (const [line, error] of Object.entries(refusals)) assert.match(server.raw(...line.split(" ")), error, line);
  assert.equal(server.propagated, "");
});
