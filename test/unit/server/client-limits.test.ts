import assert from "node:assert/strict";
import { test } from "node:test";
import { Peer } from "../../support/access.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

/** Only ever text in a mock transport. */
const REMOTE = ["192.0.2.1:4000", "[2001:db8::1]:4000", "[::ffff:192.0.2.1]:4000", ":0"];

test("protected mode refuses other machines until there is a password or it is off", () => {
  const server = new ManualEngine();
  assert.match(server.raw("CONFIG", "GET", "bind"), /\n127\.0\.0\.1 -::1\r/);
  for (const address of REMOTE) {
    const peer = new Peer(server, address);
    assert.match(peer.raw("SET", "k", "v"), /^-DENIED .*requirepass.*protected-mode no[^\n]*\n$/);
    assert.ok(peer.client.isClosed);
  }
  for (const address of ["127.0.0.1:1", "[::1]:1", "/run/s.sock:0"]) {
    assert.equal(new Peer(server, address).raw("DBSIZE"), ":0\r\n");
  }
  server.raw("CONFIG", "SET", "requirepass", "p");
  assert.equal(new Peer(server, REMOTE[0]).raw("AUTH", "p"), "+OK\r\n");
  server.raw("CONFIG", "SET", "requirepass", "", "protected-mode", "no");
  assert.equal(new Peer(server, REMOTE[0]).raw("PING"), "+PONG\r\n");
});

test("timeout closes idle clients, but not those that wait or are still sending", () => {
  const server = new ManualEngine();
  server.raw("CONFIG", "SET", "timeout", 3);
  const [idle, blocked, slow] = [1, 2, 3].map(() => new Peer(server));
  const closed = () => [idle, blocked, slow].map(({ client }) => client.isClosed);
  blocked.raw("BLPOP", "list", 10);
  slow.write("*2\r\n$4\r\nECHO\r\n$100\r\n");
  for (let second = 0; second < 12; second++) {
    server.advance(1000);
    slow.write("x");
    assert.deepEqual(closed(), [second >= 3, false, false], `second ${second}`);
  }
  server.advance(5000);
  assert.deepEqual(closed(), [true, true, true]);
  assert.equal(server.raw("PING"), "+PONG\r\n");
});

test("maxmemory-clients closes the largest clients, and spares NO-EVICT", () => {
  const server = new ManualEngine();
  const [small, reader, writer, queuer, spared] = Array.from({ length: 5 }, () => new Peer(server));
  spared.raw("CLIENT", "NO-EVICT", "ON");
  small.backlogBytes = 200_000;
  spared.backlogBytes = reader.backlogBytes = 3_000_000;
  writer.write(`*2\r\n$4\r\nECHO\r\n$9000000\r\n${"x".repeat(2_000_000)}`);
  queuer.write(encode(["MULTI"]) + encode(["SET", "k", "v".repeat(200)]).repeat(10_000));
  server.raw("CONFIG", "SET", "maxmemory-clients", "10%");
  server.advance(100);
  assert.match(server.raw("INFO", "stats"), /evicted_clients:0/);
  server.raw("CONFIG", "SET", "maxmemory", "10mb");
  server.advance(100);
  const closed = [small, reader, writer, queuer, spared].map(({ client }) => client.isClosed);
  assert.deepEqual(closed, [false, true, true, true, false]);
  assert.match(server.raw("INFO", "stats"), /evicted_clients:3/);
});

test("maxmemory-clients counts watched keys, subscriptions and tracking prefixes while they last", () => {
  const server = new ManualEngine();
  server.raw("CONFIG", "SET", "maxmemory-clients", "1mb");
  for (const command of ["WATCH", "SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE", "CLIENT TRACKING ON BCAST PREFIX"]) {
    const peer = new Peer(server);
    const register = (count: number) => {
      for (let at = 0; at < count; at++) peer.raw(...command.split(" "), `${at}:`.padEnd(4000, "x"));
      server.advance(100);
    };
    for (let round = 0; round < 3; round++) {
      register(100);
      register(100);
      peer.raw("RESET");
    }
    assert.ok(!peer.client.isClosed, command);
    register(300);
    assert.ok(peer.client.isClosed, command);
  }
});

test("an unauthenticated client can send only a little", () => {
  const server = new ManualEngine();
  server.raw("CONFIG", "SET", "requirepass", "p");
  assert.match(new Peer(server).write("*11\r\n"), /unauthenticated multibulk length/);
  assert.match(new Peer(server).write("*1\r\n$16385\r\n"), /unauthenticated bulk length/);
  const deaf = new Peer(server);
  deaf.backlogBytes = 1;
  deaf.write("PING\r\n".repeat(200_000));
  assert.ok(deaf.client.isClosed);
  const pipeline = encode(["AUTH", "p"]) + encode(["SET", "k", "x".repeat(2_000_000)]);
  assert.equal(new Peer(server).write(pipeline), "+OK\r\n+OK\r\n");
});
