// One server under a cap on its heap and its open files, with many badly behaved clients at once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { encodeCommand } from "../../support/resp.ts";
import { startMerzdb } from "../../support/servers.ts";

const CONNECTION_COUNT = 10_000;
const PEAK_MEMORY_MB = 512;

async function openMany(t, port, count) {
  const sockets = [];
  t.after(() => {
    for (const socket of sockets) socket.destroy();
  });
  while (sockets.length < count) {
    const batch = Array.from({ length: Math.min(200, count - sockets.length) }, () => net.connect(port, "127.0.0.1"));
    sockets.push(...batch);
    await Promise.all(
      batch.map((socket) =>
        once(
          socket.setEncoding("latin1").on("error", () => {}),
          "connect",
        ),
      ),
    );
  }
  return sockets;
}

/** The first bytes that come back, or nothing if the connection just closes. */
const answerTo = (socket, request) =>
  new Promise((resolve) => {
    if (socket.destroyed) resolve("");
    socket.once("data", resolve).once("close", () => resolve(""));
    socket.write(request);
  });

test("10,000 connections, some of them hostile, stop nobody and lose nothing", { timeout: 120_000 }, async (t) => {
  const args = ["--maxclients", 10_100, "--maxmemory-clients", "64mb", "--client-query-buffer-limit", "4mb"];
  const server = await startMerzdb(args, { volatile: false, nodeFlags: ["--max-old-space-size=128"] });
  t.after(() => server.stop());
  const admin = await server.connect();
  await admin.call("CLIENT", "NO-EVICT", "ON");
  await admin.call("SET", "big", "x".repeat(200_000));
  const polite = await openMany(t, server.port, CONNECTION_COUNT);
  const [slow, deaf, malformed, oversized] = [200, 20, 200, 10].map((count) => polite.splice(0, count));

  for (const socket of deaf) socket.pause().write("GET big\r\n".repeat(5000));
  const huge = Buffer.from(`*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$100000000\r\n${"x".repeat(6_000_000)}`);
  const garbage = ["*1\r\n$999999999999\r\n", "*99999999999\r\n", "*1\r\n:1\r\n", "*1\r\n$-5\r\n", 'GET "a\r\n'];
  const trickle = async (socket) => {
    const request = encodeCommand(["INCR", "n"]);
    for (const byte of request.slice(0, -1))
      await new Promise((resolve) => socket.write(byte, () => setImmediate(resolve)));
    return answerTo(socket, "\n");
  };
  const [counts, errors, silences] = await Promise.all([
    Promise.all([...slow.map(trickle), ...polite.map((socket) => answerTo(socket, "INCR n\r\n"))]),
    Promise.all(malformed.map((socket, index) => answerTo(socket, garbage[index % garbage.length]))),
    Promise.all(oversized.map((socket) => answerTo(socket, huge))),
  ]);

  const total = slow.length + polite.length;
  assert.equal(new Set(counts.filter((reply) => /^:\d+\r\n$/.test(reply))).size, total);
  for (const error of errors) assert.match(error, /^-ERR Protocol error/);
  assert.deepEqual(new Set(silences), new Set([""]));
  assert.ok(Number((await info(admin, "clients")).connected_clients) > total);
  const peakMb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]) / 1024;
  t.diagnostic(`peak memory: ${Math.round(peakMb)} MB`);
  assert.ok(peakMb < PEAK_MEMORY_MB);
  await server.kill("SIGKILL");
  await server.restart();
  assert.deepEqual(await (await server.connect()).call("MGET", "n", "k"), [String(total), null]);
});

test("clients cannot take the descriptors that saving needs", async (t) => {
  const server = await startMerzdb([], { volatile: false, wrapper: ["prlimit", "--nofile=128"] });
  t.after(() => server.stop());
  const admin = await server.connect();
  assert.match(server.log(), /maxclients is lowered to 64/);
  await assert.rejects(admin.call("CONFIG", "SET", "maxclients", 65), /try with 64/);
  const sockets = await openMany(t, server.port, 400);
  const answers = await Promise.all(sockets.map((socket) => answerTo(socket, "INCR n\r\n")));
  const served = answers.filter((answer) => answer.startsWith(":")).length;
  assert.ok(served >= 60 && served < 64, String(served));
  assert.ok(answers.includes("-ERR max number of clients reached\r\n"));
  assert.equal(await admin.call("SAVE"), "OK");
  for (const socket of sockets) socket.destroy();
  await eventually(async () => (await (await server.connect()).call("GET", "n")) === String(served));
});
