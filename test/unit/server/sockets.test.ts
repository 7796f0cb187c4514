import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import { readIntoSharedBuffer, trySharedRead } from "../../../src/server/shared-read.ts";
import { eventually } from "../../support/eventually.ts";
import { encode } from "../../support/manual-engine.ts";
import { startMerzdb } from "../../support/servers.ts";

async function started(t, args = []) {
  const server = await startMerzdb(args);
  t.after(() => server.stop());
  return server;
}

/** A connection that reads nothing until it is resumed. */
async function mute(t, server) {
  const socket = net.connect(server.port, "127.0.0.1").pause();
  socket.on("error", () => {});
  t.after(() => socket.destroy());
  await once(socket, "connect");
  return socket;
}

async function byteCount(socket) {
  let count = 0;
  for await (const chunk of socket) count += chunk.length;
  return count;
}

test("accepted sockets read into one buffer, and keep their addresses", async (t) => {
  await trySharedRead();
  const reads = [];
  const server = net.createServer({ pauseOnConnect: true }, (accepted) => {
    const { socket } = readIntoSharedBuffer(accepted, (block, length) => {
      reads.push({ block, text: block.bytes.toString("latin1", 0, length), port: socket.remotePort });
      socket.end();
    });
  });
  t.after(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  for (const text of ["one", "two"]) {
    const socket = net.connect(server.address().port, "127.0.0.1");
    await once(socket, "connect");
    const port = socket.localPort;
    socket.write(text);
    await once(socket.resume(), "close");
    assert.deepEqual(reads.at(-1), { block: reads[0].block, text, port });
  }
});

test("a client that does not read is paused, and later gets every reply", async (t) => {
  const server = await started(t);
  const observer = await server.connect();
  await observer.call("SET", "big", "x".repeat(100_000));
  const socket = await mute(t, server);
  socket.end((encode(["GET", "big"]) + encode(["INCR", "n"])).repeat(2000));
  await eventually(async () => (await observer.call("EXISTS", "n")) === 1);
  for (let turn = 0; turn < 200; turn++) assert.ok(Number(await observer.call("GET", "n")) < 1000);
  const counters = Array.from({ length: 2000 }, (_, index) => `:${index + 1}\r\n`).join("");
  assert.equal(await byteCount(socket), 2000 * "$100000\r\n\r\n".length + 2000 * 100_000 + counters.length);
});

test("a client may write a long pipeline before it reads", async (t) => {
  const socket = await mute(t, await started(t));
  const text = "x".repeat(1000);
  await new Promise((resolve) => socket.end(encode(["ECHO", text]).repeat(40_000), resolve));
  assert.equal(await byteCount(socket), 40_000 * `$1000\r\n${text}\r\n`.length);
});

test("a client that only writes is closed at the query buffer limit", async (t) => {
  const server = await started(t, ["--client-query-buffer-limit", "1mb"]);
  const socket = await mute(t, server);
  const error = await new Promise((resolve) =>
    socket.write(encode(["ECHO", "x".repeat(1000)]).repeat(80_000), resolve),
  );
  assert.match(error.code, /EPIPE|ECONNRESET/);
  assert.equal(await (await server.connect()).call("PING"), "PONG");
});

test("a value of 512 MB goes in and comes out", async (t) => {
  const socket = await mute(t, await started(t));
  const size = 512 * 1024 * 1024;
  socket.write(`*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$${size}\r\n`);
  const chunk = Buffer.alloc(size / 512, "x");
  for (let count = 0; count < 512; count++) socket.write(chunk);
  socket.end(`\r\n${encode(["GET", "k"])}`);
  assert.equal(await byteCount(socket), `+OK\r\n$${size}\r\n\r\n`.length + size);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  test(`${signal} stops the server cleanly, with clients connected`, async (t) => {
    const server = await started(t);
    const client = await server.connect();
    await client.call("PING");
    assert.equal(await server.kill(signal), 0);
  });
}

for (const ending of ["destroy", "resetAndDestroy"]) {
  test(`all that a client sent runs, though it never reads and ends with ${ending}`, async (t) => {
    const server = await startMerzdb();
    t.after(() => server.stop());
    const observer = await server.connect();
    await observer.call("SET", "k", "x".repeat(1024));
    const requests = "GET k\r\nINCR n\r\n".repeat(20_000);
    const socket = net.createConnection(server.port, "127.0.0.1").pause();
    socket.write(requests);
    await eventually(async () => {
      const stats = String(await observer.call("INFO", "stats"));
      return Number(/total_net_input_bytes:(\d+)/.exec(stats)?.[1]) > requests.length + 1024;
    });
    socket[ending]();
    await eventually(async () => (await observer.call("GET", "n")) === "20000");
    await eventually(async () => /connected_clients:1\r/.test(String(await observer.call("INFO", "clients"))));
  });
}

test("SIGHUP leaves the server running", async (t) => {
  const server = await startMerzdb();
  t.after(() => server.stop());
  process.kill(server.pid, "SIGHUP");
  assert.equal(await (await server.connect()).call("PING"), "PONG");
});
