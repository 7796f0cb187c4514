import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { mock, type TestContext, test } from "node:test";
import { open } from "../../../src/index.ts";
import { recovered, Simulated } from "../persistence/support/instances.ts";
import { SimulatedDisk } from "../persistence/support/simulated-disk.ts";
import { startGroup } from "../replication/support.ts";

async function listening(t: TestContext) {
  const db = await open();
  t.after(() => db.close());
  return { db, port: new URL(await db.listen()).port };
}

test("MIGRATE moves the keys that the target took, and logs only their deletion", async (t) => {
  const target = await listening(t);
  const server = await Simulated.open(new SimulatedDisk());
  t.after(() => server.close());
  await server.call("MSET", "a", "1", "b", "2", "c", "3");
  await server.call("PEXPIRE", "a", 500_000);
  await target.db.call("SET", "b", "theirs");
  const migrate = (key: string, db: number, ...options: string[]) =>
    server.call("MIGRATE", "127.0.0.1", target.port, key, db, 30_000, ...options);

  assert.equal(await migrate("none", 0), "NOKEY");
  await assert.rejects(migrate("", 0, "KEYS", "a", "b"), /Target instance replied with error: BUSYKEY/);
  assert.equal(await migrate("b", 0, "COPY", "REPLACE"), "OK");
  await assert.rejects(migrate("c", 99), /DB index is out of range/);
  assert.deepEqual(await target.db.call("MGET", "a", "b"), ["1", "2"]);
  assert.ok(Number(await target.db.call("PTTL", "a")) > 400_000);
  assert.deepEqual(await recovered(server.disk.afterKill()), { "0/b": "2", "0/c": "3" });
});

test("MIGRATE holds other clients, and keeps the key if the target is silent, closes or is no Redis", async (t) => {
  const { db } = await listening(t);
  await db.call("SET", "k", "v");
  for (const answer of [undefined, "", "+OK\r\n", "HTTP/1.1 400\r\n\r\n"]) {
    const target = createServer((socket) =>
      socket.on("error", () => {}).once("data", () => answer === undefined || socket.end(answer)),
    );
    await once(target.listen(0, "127.0.0.1"), "listening");
    t.after(() => target.close());
    const migration = db.call(
      "MIGRATE",
      "127.0.0.1",
      target.address().port,
      "k",
      0,
      answer === undefined ? 50 : 30_000,
    );
    const refused = assert.rejects(migration, { message: /^IOERR/ });
    assert.equal(await db.connect().call("GET", "k"), "v");
    await refused;
    assert.equal(await db.call("GET", "k"), "v");
  }
});

test("MIGRATE takes an answer that came in time, even if this process was held up past the timeout", async (t) => {
  const timeoutMs = 500;
  const { db } = await listening(t);
  await db.call("SET", "k", "v");
  const target = createServer((socket) =>
    socket.once("data", () => {
      socket.end("+OK\r\n+OK\r\n");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, timeoutMs + 50);
    }),
  );
  await once(target.listen(0, "127.0.0.1"), "listening");
  t.after(() => target.close());
  assert.equal(await db.call("MIGRATE", "127.0.0.1", target.address().port, "k", 0, timeoutMs), "OK");
  assert.equal(await db.call("EXISTS", "k"), 0);
});

test("MIGRATE takes no turns of the event loop while it waits", async () => {
  const { network, nodes } = await startGroup(1);
  const [source, target] = nodes;
  await source.call("SET", "k", "v");
  network.block(target.host, source.host);
  const defer = mock.method(source.engine.host, "defer");
  await assert.rejects(source.call("MIGRATE", target.host, 6379, "k", 0, 5000), /IOERR/);
  assert.ok(defer.mock.callCount() < 100, `${defer.mock.callCount()} turns`);
});
