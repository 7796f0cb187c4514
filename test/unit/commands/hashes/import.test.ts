// The expected replies follow the documents and tests of Redis 8.10.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Server } from "../../../support/recording-engine.ts";
import { Peer } from "../../engine/messaging/peer.ts";

test("HIMPORT SET replaces a hash and its deadline, and is propagated as HSET", () => {
  const server = new Server();
  server.call("HSET", "u", "old", 1);
  server.call("EXPIRE", "u", 100);
  server.call("HIMPORT", "PREPARE", "user", "name", "email", "age");
  const { effects } = server.observe(() => server.call("HIMPORT", "SET", "u", "user", "ada", "a@example.com", 36));
  assert.deepEqual(effects, ["MULTI", "DEL u", "HSET u age 36 name ada email a@example.com", "EXEC"]);
  assert.deepEqual(server.call("HGETALL", "u"), ["age", "36", "name", "ada", "email", "a@example.com"]);
  assert.equal(server.call("TTL", "u"), -1);
});

test("a fieldset belongs to its connection, until it is discarded or the connection is reset", () => {
  const server = new Server();
  const [a, b] = [new Peer(server), new Peer(server)];
  assert.equal(a.run("HIMPORT PREPARE s x y", "HIMPORT PREPARE t x", "HIMPORT SET k s 1 2"), "+OK +OK +OK");
  assert.equal(b.run("HIMPORT SET k s 1 2"), "-ERR no such fieldset");
  assert.equal(a.run("HIMPORT SET k s 1"), "-ERR value count does not match fieldset field count");
  assert.equal(a.run("HIMPORT PREPARE s x x"), "-ERR duplicate field name in fieldset");
  assert.match(a.run("SET text v", "HIMPORT SET text s 1 2"), /WRONGTYPE/);
  assert.equal(a.run("HIMPORT DISCARD s", "HIMPORT DISCARD s", "HIMPORT DISCARDALL"), ":1 :0 :1");
  assert.equal(a.run("HIMPORT PREPARE s x", "RESET", "HIMPORT SET k s 1"), "+OK +RESET -ERR no such fieldset");
});
