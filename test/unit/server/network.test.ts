import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, statSync, writeFileSync } from "node:fs";
import net from "node:net";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb } from "../../support/servers.ts";

async function started(t, args = [], options = {}) {
  const server = await startMerzdb(args, options);
  t.after(() => server.stop());
  return server;
}

/** All that the server sends before it closes. */
async function answerTo(port, request) {
  const socket = net.connect(port, "127.0.0.1").on("error", () => {});
  let answer = "";
  socket.on("data", (bytes) => (answer += bytes)).write(request);
  await new Promise((resolve) => socket.on("close", resolve));
  return answer;
}

test("an HTTP request is dropped before any of its lines runs", async (t) => {
  const server = await started(t);
  const client = await server.connect();
  const starts = ["POST / HTTP/1.1", "GET /a'b HTTP/1.1", "SET /k HTTP/1.1", "OPTIONS * HTTP/1.0", "post x", "Host: a"];
  for (const start of starts) assert.equal(await answerTo(server.port, `${start}\r\nSET k v\r\nQUIT\r\n`), "", start);
  assert.equal(await client.call("DBSIZE"), 0);
  assert.equal(server.log().match(/HTTP request/g).length, 1);
  assert.equal(await answerTo(server.port, "SET post HTTP/1.1\r\nQUIT\r\n"), "+OK\r\n+OK\r\n");
});

test("a Unix socket is served, survives a kill, and is removed at the end", async (t) => {
  const server = await started(t, ["--unixsocket", "s.sock", "--unixsocketperm", 770]);
  const path = join(server.dir, "s.sock");
  assert.equal(statSync(path).mode & 0o777, 0o770);
  assert.match(await (await connect(path)).call("CLIENT", "INFO"), / addr=\S+s\.sock:0 .* flags=U /);
  await assert.rejects(startMerzdb(["--port", 0, "--unixsocket", path]), /EADDRINUSE/);
  await server.kill("SIGKILL");
  await server.restart();
  assert.equal(await (await connect(path)).call("PING"), "PONG");
  await server.kill("SIGTERM");
  assert.ok(!existsSync(path));
  writeFileSync(path, "someone's data");
  await assert.rejects(server.restart(), /EADDRINUSE/);
  await assert.rejects(server.restart(["--unixsocket", "s".repeat(200)]), /is longer than/);
});

test("CONFIG SET moves the listeners, or leaves them when it cannot", async (t) => {
  const server = await started(t);
  const client = await server.connect();
  const occupant = net.createServer().listen(0, "127.0.0.1");
  t.after(() => occupant.close());
  await once(occupant, "listening");
  await assert.rejects(client.call("CONFIG", "SET", "port", occupant.address().port), /Unable to listen on this port/);
  await assert.rejects(client.call("CONFIG", "SET", "bind", "localhost"), /not an IP address/);
  await assert.rejects(client.call("CONFIG", "SET", "bind", "-"), /not an IP address/);
  assert.equal(await (await server.connect()).call("PING"), "PONG");
  const port = await freePort();
  await client.call("CONFIG", "SET", "port", port, "bind", "127.0.0.1 -::1");
  assert.equal((await info(await connect(port), "server")).tcp_port, String(port));
  const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === "::1"));
  if (!hasIpv6) return t.skip("This machine has no IPv6 loopback");
  assert.match(await (await connect({ host: "::1", port })).call("CLIENT", "INFO"), / addr=\[::1\]:\d+ /);
});

test("a client beyond maxclients is told so, and runs nothing", async (t) => {
  const server = await started(t);
  const client = await server.connect();
  await eventually(async () => (await info(client, "clients")).connected_clients === "1");
  await client.call("CONFIG", "SET", "maxclients", 1);
  assert.equal(await answerTo(server.port, "SET k v\r\n"), "-ERR max number of clients reached\r\n");
  assert.equal((await info(client, "stats")).rejected_connections, "1");
  await client.call("CONFIG", "SET", "maxclients", 2);
  assert.equal(await answerTo(server.port, "DBSIZE\r\nQUIT\r\n"), ":0\r\n+OK\r\n");
});
