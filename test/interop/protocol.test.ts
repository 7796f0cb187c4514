import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { startMerzdb, startRedis } from "../support/servers.ts";

const run = promisify(execFile);
const [merzdb, redis] = await Promise.all([startMerzdb(), startRedis()]);
after(() => Promise.all([merzdb.stop(), redis.stop()]));

const REQUESTS = [
  "PING\r\n*x\r\n",
  "*3000000000\r\n",
  "*01\r\n",
  "*\r\n",
  "*1\r\nfoo\r\n",
  "*1\r\n$-1\r\n",
  "*1\r\n$04\r\nPING\r\n",
  "*1\r\n$536870913\r\n",
  "*1\r\n$99999999999999999999\r\n",
  "*-5\r\n*0\r\n\r\n  \n",
  'ECHO "a\r\n',
  'ECHO "a"b\r\n',
  "ECHO 'a'b\r\n",
  'ECHO a"b c"\r\nECHO "\\x41\\n\\q\\xZ"\r\nECHO \'it\\\'s \\n\'\r\n\tECHO\t""\n',
  "nosuch a b\r\nCLIENT nosuch\r\nCLIENT\r\nGET\r\nCONFIG GET\r\n",
  `nosuch ${"x".repeat(100)} ${"y".repeat(100)} z\r\n`,
];

for (const request of REQUESTS) {
  test(`${JSON.stringify(request.slice(0, 50))} is answered as Redis answers it`, async () => {
    const [actual, expected] = await Promise.all(
      [merzdb, redis].map(async (server) => {
        const client = await server.connect();
        client.write(`${request}QUIT\r\n`);
        return client.closed();
      }),
    );
    assert.notEqual(expected, "");
    assert.equal(actual, expected);
  });
}

test("ioredis and node-redis work with their default settings", async () => {
  const io = new Redis(merzdb.url);
  const node = await createClient({ url: merzdb.url }).connect();
  await io.set("shared", Buffer.from("héllo"));
  assert.equal(await node.get("shared"), "héllo");
  assert.deepEqual(await node.multi().incr("n").incr("n").exec(), [1, 2]);
  await Promise.all([io.quit(), node.close()]);
});

test("redis-cli and redis-benchmark work", async () => {
  const port = String(merzdb.port);
  assert.equal((await run("redis-cli", ["-p", port, "-3", "ECHO", "hi"])).stdout, "hi\n");
  const { stdout, stderr } = await run("redis-benchmark", ["-p", port, "-n", "500", "-P", "4", "--csv"]);
  assert.equal(stderr, "");
  assert.match(stdout, /"MSET \(10 keys\)","\d+/);
});
