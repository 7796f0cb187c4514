import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { ManualEngine } from "../../support/manual-engine.ts";
import { encodeCommand } from "../../support/resp.ts";
import { startMerzdb } from "../../support/servers.ts";

async function started(t) {
  const server = await startMerzdb();
  t.after(() => server.stop());
  return { server, client: await server.connect() };
}

test("a command that waits obeys CLIENT REPLY SKIP", async (t) => {
  const { server } = await started(t);
  const socket = connect(server.port, "127.0.0.1").setEncoding("latin1");
  t.after(() => socket.destroy());
  socket.write([["CLIENT", "REPLY", "SKIP"], ["SAVE"], ["ECHO", "next"]].map(encodeCommand).join(""));
  assert.deepEqual(await once(socket, "data"), ["$4\r\nnext\r\n"]);
  assert.match(readFileSync(`${server.dir}/dump.rdb`, "latin1"), /^REDIS/);
});

test("a paused write is dropped when its client goes", async (t) => {
  const { server, client } = await started(t);
  await client.call("CLIENT", "PAUSE", 60_000, "WRITE");
  const socket = connect(server.port, "127.0.0.1");
  socket.write(encodeCommand(["SET", "k", "v"]));
  const blocked = async () => /blocked_clients:(\d+)/.exec((await client.call("INFO", "clients")) as string)[1];
  await eventually(async () => (await blocked()) === "1");
  socket.end();
  await eventually(async () => (await blocked()) === "0");
  await client.call("CLIENT", "UNPAUSE");
  assert.equal(await client.call("GET", "k"), null);
});

test("jobs get a quarter of a busy server's time, and a millisecond of an idle one's", () => {
  const { engine } = new ManualEngine();
  const deferred = [];
  let elapsedMs = 0;
  Object.assign(engine.host, { elapsedMs: () => elapsedMs, defer: (task) => deferred.push(task) });
  engine.scheduler.run(() => {
    elapsedMs += 0.25;
    return true;
  });
  const sliceAfter = (commandsMs: number) => {
    elapsedMs += commandsMs;
    const startMs = elapsedMs;
    deferred.shift()();
    return elapsedMs - startMs;
  };
  assert.deepEqual([sliceAfter(0), sliceAfter(300), sliceAfter(0)], [1, 100, 1]);
});
