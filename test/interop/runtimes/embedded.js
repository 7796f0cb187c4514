// Runs under each runtime, with a folder as its argument. It must end by itself.
import assert from "node:assert/strict";
import { join } from "node:path";
import { Redis } from "ioredis";
import { open } from "../../../dist/index.js";

const dir = join(process.argv[2], "data");
const warnings = [];
const log = (level, message) => level === "warning" && warnings.push(message);

const db = await open({ dir, log });
await assert.rejects(open({ dir, log }), { code: "MERZDB_FOLDER_IN_USE" });
await db.call("SET", "gone", "soon", "EX", 60);
await db.call("HSET", "h", "f", "grüße");
await db.call("JSON.SET", "j", "$", '{"a":[1]}');
await db.call("VADD", "v", "VALUES", 2, 1, 0, "a");
assert.equal(await db.call("EVAL", "return redis.call('HGET', KEYS[1], 'f')", 1, "h"), "grüße");
await db.advance(60_000);
assert.equal(await db.call("SAVE"), "OK");
assert.match(await db.call("INFO", "everything"), /used_memory_rss:\d/);

for (const options of [db.ioredisOptions(), await db.listen()]) {
  const redis = new Redis(options);
  const popped = redis.blpop("jobs", 0);
  await db.call("RPUSH", "jobs", "one");
  assert.deepEqual(await popped, ["jobs", "one"]);
  redis.disconnect();
}

const clone = await db.clone();
await clone.importRdb(await db.exportRdb());
assert.deepEqual(await clone.call("VSIM", "v", "VALUES", 2, 1, 1), ["a"]);
await clone.close();
await db.close();

const reopened = await open({ dir, log });
assert.deepEqual((await reopened.call("KEYS", "*")).sort(), ["h", "j", "v"]);
await reopened.close();
assert.deepEqual(warnings, []);
console.log("ok");
