import assert from "node:assert/strict";
import { test } from "node:test";
import { Block } from "../../../src/memory/block.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

/** An engine where each KEYS takes five seconds, and a way to send it reads that arrive in one turn. */
function slowed() {
  const server = new ManualEngine();
  const { engine } = server;
  // Reads are gathered only for data that is too large for the cache.
  engine.memory.charge(2 ** 21);
  engine.host.elapsedMs = () => server.nowMs;
  const { store } = engine.keyspace.databases[0];
  const { scan } = store.table;
  store.table.scan = (...args) => {
    server.nowMs += 5000;
    return scan.apply(store.table, args);
  };
  const send = (...reads) => {
    const outputs = reads.map(() => "");
    for (const [index, requests] of reads.entries()) {
      const client = server.connect((text) => {
        outputs[index] += text;
      });
      const bytes = Buffer.from(requests.map(encode).join(""));
      engine.networking.readBatch.receive(client, new Block(bytes), bytes.length);
    }
    engine.networking.flush();
    return outputs;
  };
  return { server, send };
}

const SLOW = ["KEYS", "none*"];
const LOCK = ["SET", "lock", "mine", "PX", 1000];

test("a command does not get the time from before a slow one, in its own pipeline or another client's", () => {
  for (const reads of [[[SLOW, LOCK]], [[["PING"]], [SLOW], [LOCK]], [[["PING"]], [SLOW, SLOW], [LOCK]]]) {
    const { server, send } = slowed();
    const startMs = server.nowMs;
    send(...reads);
    assert.ok(server.nowMs > startMs);
    assert.equal(server.raw("PTTL", "lock"), ":1000\r\n");
  }
});

test("a blocked client is not given a key that expired during the transaction that made it", () => {
  const { send } = slowed();
  const transaction = [["MULTI"], ["RPUSH", "list", "x"], ["PEXPIRE", "list", 100], SLOW, ["EXEC"]];
  assert.equal(send([["BRPOP", "list", 0]], transaction)[0], "");
});

test("TIME stands still in a script and in a transaction", () => {
  const { send } = slowed();
  const script = "local first = redis.call('TIME')[1] redis.call('KEYS', '*') return redis.call('TIME')[1] - first";
  assert.deepEqual(send([["EVAL", script, 0]]), [":0\r\n"]);
  const [output] = send([["MULTI"], ["TIME"], SLOW, ["TIME"], ["EXEC"], ["TIME"]]);
  const [first, second, after] = output.match(/\d{10}/g).map(Number);
  assert.deepEqual([second - first, after - first], [0, 5]);
});
