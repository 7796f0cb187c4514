// What only the server program has: the port's settings, the limits on connections, and `merzdb run`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { createRestServer } from "../../../src/http/server.ts";
import { open } from "../../../src/index.ts";
import { Admission } from "../../../src/server/admission.ts";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { MERZDB_BIN, startMerzdb } from "../../support/servers.ts";

const TOKEN = "s3cret";

async function ping(port) {
  const response = await fetch(`http://127.0.0.1:${port}/ping?_token=${TOKEN}`, { headers: { connection: "close" } });
  return `${response.status} ${await response.text()}`;
}

test("the port needs a token, and follows CONFIG SET and maxclients", async (t) => {
  const [first, second] = [await freePort(), await freePort()];
  await assert.rejects(startMerzdb(["--http-port", first]), /needs a token: set 'http-token'/);
  const server = await startMerzdb(["--http-port", first, "--http-token", TOKEN]);
  t.after(() => server.stop());
  const client = await server.connect();
  assert.equal(await ping(first), '200 {"result":"PONG"}');
  assert.ok(server.log().includes(`http://127.0.0.1:${first}`) && !server.log().includes(TOKEN));
  await client.call("CONFIG", "SET", "http-port", second);
  await assert.rejects(ping(first), (error) => error.cause.code === "ECONNREFUSED");
  await assert.rejects(client.call("CONFIG", "SET", "http-port", server.port), /Unable to listen/);
  await client.call("CONFIG", "SET", "maxclients", 1);
  assert.equal(await ping(second), '503 {"error":"ERR max number of clients reached"}');
  await client.call("CONFIG", "SET", "maxclients", 10, "http-token", "");
  assert.match(await ping(second), /^401 /);
  await client.call("CONFIG", "SET", "bind", "");
  await assert.rejects(ping(second), (error) => error.cause.code === "ECONNREFUSED");
});

test("protected mode refuses another machine, token or not", async (t) => {
  const db = await open({ config: { "http-token": TOKEN } });
  const { engine } = db.guest.instance;
  const server = createRestServer(engine, (client) => engine.service(Admission).admit(client));
  t.after(() => Promise.all([db.close(), server.close()]));
  server.on("connection", (socket) => Object.defineProperty(socket, "remoteAddress", { value: "192.0.2.1" }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  assert.match(await ping(server.address().port), /^403 {"error":"DENIED/);
  await db.call("CONFIG", "SET", "requirepass", "x");
  assert.match(await ping(server.address().port), /^200 /);
});

test("requests that were sent ahead end with their socket, and half a body runs nothing", async (t) => {
  const db = await open({ config: { "http-token": TOKEN } });
  t.after(() => db.close());
  const socket = connect(new URL(await db.listenHttp()).port, "127.0.0.1").resume();
  const head = (start) => `${start}?_token=${TOKEN} HTTP/1.1\r\nHost: db\r\n`;
  socket.write(`${head("GET /blpop/jobs/0")}\r\n`.repeat(3));
  socket.write(`${head("POST /set/k")}Content-Length: 10\r\n\r\nhalf`);
  await eventually(async () => /blocked_clients:3/.test(await db.call("INFO")));
  socket.end();
  await eventually(async () => /connected_clients:1\r/.test(await db.call("INFO")));
  assert.equal(await db.call("DBSIZE"), 0);
});

test("run gives its command the URL and a token, unless the port is turned off", () => {
  const script = `
    const { UPSTASH_REDIS_REST_URL: url, UPSTASH_REDIS_REST_TOKEN: token } = process.env;
    if (url) fetch(url + "/ping?_token=" + token).then((response) => response.text()).then(console.log);`;
  const env = { ...process.env, UPSTASH_REDIS_REST_URL: undefined };
  const run = (...flags) =>
    execFileSync(process.execPath, [MERZDB_BIN, "run", ...flags, "--", process.execPath, "-e", script], {
      env,
    }).toString();
  assert.deepEqual([run("--requirepass", "x"), run("--http-port", "0")], ['{"result":"PONG"}\n', ""]);
});
