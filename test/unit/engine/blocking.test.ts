import assert from "node:assert/strict";
import { test } from "node:test";
import { GateOrder, POSTPONE } from "../../../src/engine/gate.ts";
import { open } from "../../../src/index.ts";
import { Block } from "../../../src/memory/block.ts";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";
import { recordPropagation } from "../../support/propagation.ts";

const bulk = (text) => `$${text.length}\r\n${text}\r\n`;
const popped = (key, element) => encode([key, element]);
const request = (lines) => lines.map((line) => encode(line.split(" "))).join("");

/** A further client, whose replies gather until they are taken. */
function join(server, ...lines) {
  let output = "";
  const client = server.engine.connect({
    address: "test:0",
    localAddress: "test:0",
    backlogBytes: 0,
    send: (reply) => {
      output += reply.block.bytes.toString("latin1", 0, reply.length);
      reply.length = 0;
    },
    close: () => {},
  });
  const peer = {
    client,
    /** Hands the requests over without letting the event loop turn. */
    write(...more) {
      const bytes = Buffer.from(request(more));
      server.engine.networking.receive(client, new Block(bytes), bytes.length);
      bytes.fill(0);
    },
    take() {
      server.send("");
      const taken = output;
      output = "";
      return taken;
    },
  };
  peer.write(...lines);
  return peer;
}

test("waiters are served in the order they came, after the whole push", () => {
  const server = new ManualEngine();
  const waiters = [join(server, "BLPOP other q 0"), join(server, "BRPOP q q 0"), join(server, "BLPOP q 0")];
  const last = join(server, "BLPOP q 0");
  assert.equal(server.raw("RPUSH", "q", "a", "b", "c"), ":3\r\n");
  assert.deepEqual(
    waiters.map((waiter) => waiter.take()),
    [popped("q", "a"), popped("q", "c"), popped("q", "b")],
  );
  assert.equal(last.take(), "");
  assert.equal(server.raw("EXISTS", "q"), ":0\r\n");
  assert.equal(server.engine.blocking.keys.size, 1);
});

test("a waiter that blocks again goes to the back", () => {
  const server = new ManualEngine();
  const first = join(server, "BLPOP q 0", "BLPOP q 0");
  const second = join(server, "BLPOP q 0");
  for (const element of ["a", "b", "c"]) server.raw("RPUSH", "q", element);
  assert.equal(first.take(), popped("q", "a") + popped("q", "c"));
  assert.equal(second.take(), popped("q", "b"));
});

test("a timeout ends at its millisecond, and the rest of the pipeline then runs", () => {
  for (const [seconds, ms] of [
    ["0.001", 1],
    ["0.0001", 1],
    ["0.25", 250],
    ["2.007", 2007],
    ["4.03", 4030],
  ]) {
    const server = new ManualEngine();
    const waiter = join(server, `BLMOVE q r LEFT LEFT ${seconds}`, "PING");
    server.advance(ms - 1);
    assert.equal(waiter.take(), "", seconds);
    server.advance(1);
    assert.equal(waiter.take(), "*-1\r\n+PONG\r\n", seconds);
  }
});

test("a wake-up that finds nothing keeps the place and the deadline, and a served wait has none", () => {
  const server = new ManualEngine();
  const [early, late] = [join(server, "BLPOP q 1"), join(server, "BLPOP q 1")];
  server.advance(500);
  server.send(request(["MULTI", "RPUSH q a", "DEL q", "EXEC", "SET q string", "DEL q", "RPUSH q b"]));
  assert.equal(early.take(), popped("q", "b"));
  server.advance(500);
  assert.equal(early.take(), "");
  assert.equal(late.take(), "*-1\r\n");
});

test("nothing is popped for a client that has gone", () => {
  for (const leave of [(client) => client.close(), (client) => client.endInput()]) {
    const server = new ManualEngine();
    leave(join(server, "BLPOP q 0", "SET after 1").client);
    server.raw("RPUSH", "q", "a");
    assert.equal(server.raw("LLEN", "q"), ":1\r\n");
    assert.equal(server.raw("EXISTS", "after"), ":0\r\n");
    assert.equal(server.engine.blocking.waiters.size, 0);
  }
});

test("a closed socket ends its wait", async (t) => {
  const db = await open();
  t.after(() => db.close());
  const waiter = await connect(await db.listen());
  const blocked = (count) =>
    eventually(async () => (await db.call("INFO", "clients")).includes(`blocked_clients:${count}`));
  waiter.send("BLPOP", "q", 0);
  await blocked(1);
  waiter.close();
  await blocked(0);
  await db.call("RPUSH", "q", "a");
  assert.equal(await db.call("LLEN", "q"), 1);
});

test("a move wakes the waiters of its destination, and fails on one of another type", () => {
  const server = new ManualEngine();
  server.raw("SET", "string", "x");
  const [failing, moving, popping] = ["BRPOPLPUSH a string 0", "BLMOVE a b LEFT RIGHT 0", "BLPOP b 0"].map((line) =>
    join(server, line),
  );
  server.raw("RPUSH", "a", "job");
  assert.match(failing.take(), /^-WRONGTYPE/);
  assert.equal(moving.take(), bulk("job"));
  assert.equal(popping.take(), popped("b", "job"));
  assert.equal(server.raw("EXISTS", "a", "b"), ":0\r\n");
});

test("any way of making the list wakes a waiter", () => {
  for (const lines of [
    ["RPUSH x a", "RENAME x q"],
    ["RPUSH x a", "COPY x q"],
    ["RPUSH x a", "SORT x ALPHA STORE q"],
    ["SELECT 1", "RPUSH q a", "MOVE q 0"],
    ["SELECT 1", "RPUSH q a", "SWAPDB 0 1"],
    ["ZADD q 1 z", "FLUSHALL", "RPUSH q a"],
    ["EVAL redis.call('RPUSH','q','z','a');redis.call('LPOP','q') 0"],
  ]) {
    const server = new ManualEngine();
    const waiter = join(server, "BLPOP q 0");
    server.send(request(lines));
    assert.equal(waiter.take(), popped("q", "a"), lines.join());
  }
});

test("pipelines that wake each other within one turn both run to their ends", () => {
  const server = new ManualEngine();
  const first = join(server, "BLPOP start 0", "BLPOP ping 0", "RPUSH pong y", "ECHO first");
  const second = join(server, "BLPOP start 0", "RPUSH ping x", "BLPOP pong 0", "ECHO second");
  first.take();
  server.raw("RPUSH", "start", "1", "2");
  assert.equal(first.take(), `${popped("start", "1")}${popped("ping", "x")}:1\r\n${bulk("first")}`);
  assert.equal(second.take(), `${popped("start", "2")}:1\r\n${popped("pong", "y")}${bulk("second")}`);
});

test("a waiter that a gate postpones is served once the gate has gone", () => {
  const server = new ManualEngine();
  const waiter = join(server, "BLPOP q 0");
  const gate = { order: GateOrder.pause, check: ({ client }) => (client.waiter ? POSTPONE : undefined) };
  server.engine.dispatcher.setGate(gate, true);
  server.raw("RPUSH", "q", "a");
  assert.equal(waiter.take(), "");
  server.engine.dispatcher.setGate(gate, false);
  server.advance(100);
  assert.equal(waiter.take(), popped("q", "a"));
});

test("CLIENT UNBLOCK ends a wait as a timeout or with an error", () => {
  const server = new ManualEngine();
  const waiter = join(server, "BLPOP q 0", "BLMPOP 0 1 q LEFT", "PING");
  assert.equal(server.raw("CLIENT", "UNBLOCK", waiter.client.id), ":1\r\n");
  assert.equal(waiter.take(), "*-1\r\n");
  assert.equal(server.raw("CLIENT", "UNBLOCK", waiter.client.id, "error"), ":1\r\n");
  assert.equal(waiter.take(), "-UNBLOCKED client unblocked via CLIENT UNBLOCK\r\n+PONG\r\n");
  assert.equal(server.raw("CLIENT", "UNBLOCK", waiter.client.id), ":0\r\n");
});

test("blocking pops are propagated as their plain forms, after the push that served them", () => {
  const server = new ManualEngine();
  const propagated = recordPropagation(server);
  for (const line of ["BRPOP x q 0", "BLMOVE q r LEFT RIGHT 0", "BRPOPLPUSH q r 0", "BLMPOP 0 2 x q LEFT COUNT 9"]) {
    join(server, line);
  }
  server.raw("RPUSH", "q", 1, 2, 3, 4, 5);
  assert.deepEqual(propagated(), ["RPUSH q 1 2 3 4 5", "RPOP q", "LMOVE q r LEFT RIGHT", "RPOPLPUSH q r", "LPOP q 2"]);
});
