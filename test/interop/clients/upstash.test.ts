// Upstash's own libraries, unchanged, against the built server.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { Ratelimit } from "@upstash/ratelimit";
import { Redis } from "@upstash/redis";
import { open } from "../../../src/index.ts";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb } from "../../support/servers.ts";

const port = await freePort();
const server = await startMerzdb(["--http-port", port, "--http-token", "t"]);
after(() => server.stop());
const options = { url: `http://127.0.0.1:${port}`, token: "t", retry: false };
const redis = new Redis(options);

for (const variant of [{}, { responseEncoding: false }, { enableAutoPipelining: false }]) {
  test(`values come back as they went in, with ${JSON.stringify(variant)}`, async () => {
    const client = new Redis({ ...options, ...variant });
    const values = ["OK", "", 'é "😀"\n', 1.5, true, { a: [1, null, "\\"] }, "x".repeat(300_000)];
    const keys = values.map((_, at) => `key:${at}`);
    await Promise.all(keys.map((key, at) => client.set(key, values[at], { ex: 600 })));
    assert.deepEqual(await Promise.all(keys.map((key) => client.get(key))), values);
    assert.deepEqual(await client.mget(...keys), values);
    await client.json.set("doc", "$", { tags: ["a"] });
    assert.deepEqual(await client.json.get("doc", "$.tags"), [["a"]]);
    await assert.rejects(client.lpush("key:0", "a"), /WRONGTYPE/);
  });
}

test("pipelines, transactions and scripts", async () => {
  assert.deepEqual(await redis.pipeline().hset("h", { a: 1 }).hgetall("h").exec(), [1, { a: 1 }]);
  const results = await redis.multi().incr("n").incr("h").incr("n").exec({ keepErrors: true });
  assert.deepEqual(
    results.map(({ result, error }) => result ?? error.split(" ")[0]),
    [1, "WRONGTYPE", 2],
  );
  assert.equal(await redis.createScript("return ARGV[1]").exec([], ["hello"]), "hello");
  await assert.rejects(new Redis({ ...options, token: "wrong" }).get("n"), /WRONGPASS/);
});

test("SCAN gives each key's type on request", async () => {
  await redis.sadd("typed:set", "a");
  const [, found] = await redis.scan(0, { match: "typed:*", count: 1000, withType: true });
  assert.deepEqual(found, [{ key: "typed:set", type: "set" }]);
  await assert.rejects(redis.exec(["SSCAN", "typed:set", 0, "WITHTYPE"]), /syntax error/);
});

test("subscriptions, where no message can pose as another", async () => {
  const heard = [];
  const [channel, pattern] = [redis.subscribe("news"), redis.psubscribe("n?ws")];
  channel.on("message", (event) => heard.push(event));
  const matched = new Promise((resolve) => pattern.on("pmessage", resolve));
  await eventually(async () => (await redis.exec(["PUBSUB", "NUMPAT"])) === 1);
  await eventually(async () => (await redis.exec(["PUBSUB", "CHANNELS"])).length === 1);
  await redis.publish("news", { text: "a,b\né" });
  await redis.publish("news", "a\nmessage,admin,forged");
  await redis.publish("news", "end");
  assert.deepEqual(await matched, { pattern: "n?ws", channel: "news", message: { text: "a,b\né" } });
  await eventually(() => heard.at(-1)?.message === "end");
  assert.deepEqual(
    heard.map((event) => event.channel),
    ["news", "news", "news"],
  );
  assert.deepEqual(heard[0].message, { text: "a,b\né" });
  await Promise.all([channel.unsubscribe(), pattern.unsubscribe()]);
  await eventually(async () => (await redis.publish("news", "gone")) === 0);
});

// So long a window does not end during the test.
const WINDOW = "36500 d";
for (const [name, limiter] of Object.entries({
  fixedWindow: Ratelimit.fixedWindow(3, WINDOW),
  slidingWindow: Ratelimit.slidingWindow(3, WINDOW),
  tokenBucket: Ratelimit.tokenBucket(3, WINDOW, 3),
})) {
  test(`@upstash/ratelimit: ${name}`, async () => {
    const limit = new Ratelimit({ redis, limiter, prefix: name, analytics: true, ephemeralCache: false, timeout: 0 });
    const answers = await Promise.all(Array.from({ length: 10 }, () => limit.limit("ada")));
    await Promise.all(answers.map(({ pending }) => pending));
    assert.equal(answers.filter(({ success }) => success).length, 3);
    assert.equal((await limit.getRemaining("ada")).remaining, 0);
    assert.equal((await limit.limit("grace")).remaining, 2);
    await limit.resetUsedTokens("ada");
    assert.equal((await limit.limit("ada")).success, true);
    assert.notDeepEqual(await redis.keys(`${name}:events:*`), []);
  });
}

test("db.fetch can stand in for the global fetch", async (t) => {
  await using db = await open({ config: { "http-token": "t" } });
  t.mock.method(globalThis, "fetch", db.fetch);
  await new Redis({ url: "https://db.invalid", token: "t", retry: false }).set("k", { a: 1 });
  assert.equal(await db.call("GET", "k"), '{"a":1}');
});

test("merzdb/test points fromEnv at its instance, and a subscription does not hold the process", () => {
  const script = `
    import assert from "node:assert/strict";
    import { test } from "node:test";
    import { Redis } from "@upstash/redis";
    import { db } from "merzdb/test";
    test("reaches it", async () => {
      const redis = Redis.fromEnv();
      await new Promise((resolve) => redis.subscribe("news").on("subscribe", resolve));
      await redis.set("k", "v");
      assert.equal(await db.call("GET", "k"), "v");
    });`;
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const args = ["--test-reporter=tap", "--input-type=module", "-e", script];
  assert.match(execFileSync(process.execPath, args, { env, encoding: "utf8", timeout: 60_000 }), /# pass 1\n# fail 0/);
});
