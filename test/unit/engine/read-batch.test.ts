import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import fc from "fast-check";
import { Block } from "../../../src/memory/block.ts";
import { eventually } from "../../support/eventually.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";
import { startMerzdb } from "../../support/servers.ts";

const CLIENT_COUNT = 5;
/** A read of just one request, where one starts. */
const WHOLE = -1;

/** Each client's output, after reads that take turns. A read of no bytes ends a turn of the loop. */
function replay(requests, reads, isGathered) {
  const server = new ManualEngine();
  const { networking, memory } = server.engine;
  // Reads are gathered only for data that is too large for the cache.
  memory.charge(2 ** 21);
  assert.ok(networking.looksAhead);
  const outputs = requests.map(() => "");
  const clients = requests.map((_, index) =>
    server.connect((text) => {
      outputs[index] += text;
    }),
  );
  const unread = requests.map((each) => each.join(""));
  const shared = new Block(Buffer.alloc(1024));
  for (const [index, size] of reads) {
    if (size === 0) server.raw("PING");
    const wholeBytes = requests[index].find((request) => unread[index].startsWith(request))?.length ?? 1;
    const length = shared.bytes.write(unread[index].slice(0, size === WHOLE ? wholeBytes : size), "latin1");
    unread[index] = unread[index].slice(length);
    if (length > 0) (isGathered ? networking.readBatch : networking).receive(clients[index], shared, length);
    shared.bytes.fill(0);
  }
  networking.flush();
  return outputs;
}

test("gathered reads get the replies that they would get one by one", () => {
  const commands = [
    ["INCR", "n"],
    ["SELECT", 1],
    ["HINCRBY", "h", "f", 1],
    ["RPUSH", "l", "x"],
    ["BLPOP", "l", 0],
    ["MULTI"],
    ["EXEC"],
  ];
  const request = fc.constantFrom(...commands.map(encode), "INCR n\r\n", "INCR n\r\n", "\r\n");
  const stream = fc.tuple(fc.array(request, { minLength: 60, maxLength: 90 }), fc.constantFrom("", "*x\r\n"));
  const size = fc.oneof(
    { weight: 40, arbitrary: fc.constant(WHOLE) },
    { weight: 20, arbitrary: fc.integer({ min: 1, max: 40 }) },
    fc.constantFrom(0, 300),
  );
  fc.assert(
    fc.property(
      fc.array(
        stream.map((parts) => parts.flat()),
        { minLength: CLIENT_COUNT, maxLength: CLIENT_COUNT },
      ),
      fc.array(fc.tuple(fc.nat(CLIENT_COUNT - 1), size), { minLength: 300, maxLength: 400 }),
      (requests, reads) => assert.deepEqual(replay(requests, reads, true), replay(requests, reads, false)),
    ),
    { seed: 1, numRuns: 40 },
  );
});

test("a write that is sent just before a close is applied", async (t) => {
  const server = await startMerzdb();
  t.after(() => server.stop());
  const sockets = Array.from({ length: 100 }, () => net.connect(server.port, "127.0.0.1"));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  const client = await server.connect();
  await client.call("PING");
  process.kill(server.pid, "SIGSTOP");
  for (const socket of sockets) socket.end(encode(["INCR", "n"]), () => socket.destroy());
  await Promise.all(sockets.map((socket) => once(socket, "close")));
  process.kill(server.pid, "SIGCONT");
  await eventually(async () => (await client.call("GET", "n")) === "100");
});
