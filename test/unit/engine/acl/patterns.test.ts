import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Patterns } from "../../../../src/engine/acl/patterns.ts";
import { open } from "../../../../src/index.ts";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { matchesGlob } from "../../../../src/structures/glob.ts";
import { connect } from "../../../support/client.ts";

const textOf = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 5 });

test("many patterns grant exactly what one of them would", () => {
  const rules = fc.array(fc.tuple(textOf("aaabbc*?[]\\"), fc.constantFrom(1, 2)), { maxLength: 40, size: "max" });
  const property = fc.property(rules, textOf("abc*["), fc.constantFrom(1, 2), (given, name, needed) => {
    const patterns = new Patterns();
    for (const [text, access] of given) patterns.add(text, access);
    const expected = given.some(
      ([text, access]) => access === needed && matchesGlob(Bytes.from(text), Bytes.from(name)),
    );
    assert.equal(patterns.grants(Bytes.from(name), needed), expected);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("the keys that are checked are the keys that a command uses", async () => {
  await using db = await open();
  await db.call("ACL", "SETUSER", "u", "on", "nopass", "~own*", "~STORE", "~STREAMS", "+@all");
  await db.call("GEOADD", "own", 1, 1, "1");
  await db.call("XGROUP", "CREATE", "secret", "STREAMS", 0, "MKSTREAM");
  const user = db.connect();
  await user.call("AUTH", "u", "");
  for (const command of [
    "SORT own STORE own2 STORE other",
    "SORT own STORE STORE STORE other",
    "SORT own BY STORE STORE other",
    "GEORADIUS own 1 1 1 km STORE own2 STORE other",
    "GEORADIUS own 1 1 1 km STOREDIST own2 STOREDIST other",
    "GEORADIUSBYMEMBER own 1 1 km STORE STORE STORE other",
    "XREADGROUP GROUP STREAMS own STREAMS secret >",
    "XREADGROUP COUNT 1 GROUP STREAMS own STREAMS secret >",
    "XREADGROUP COUNT 1 COUNT 1 GROUP STREAMS own STREAMS secret >",
    "MSETEX 2 own 1 other 1",
  ]) {
    await assert.rejects(user.call(...command.split(" ")), /NOPERM/, command);
  }
});

test("BCAST tracking names only the keys that its user may read, however long", async () => {
  await using db = await open();
  await db.call("ACL", "SETUSER", "u", "on", "nopass", "%R~app:own*", "%W~app:*", "+@all");
  const client = await connect(await db.listen());
  await client.raw("HELLO", 3, "AUTH", "u", "any");
  await client.call("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", "app:");
  const own = "app:own".padEnd(20_000, "x");
  await db.call("MSET", "app:secret", 1, own, 1);
  assert.equal(await client.readRaw(), `>2\r\n$10\r\ninvalidate\r\n*1\r\n$20000\r\n${own}\r\n`);
});

test("subscriptions count against maxmemory until they end", async () => {
  await using db = await open({ config: { maxmemory: "4mb" } });
  const client = await connect(await db.listen());
  const subscribe = (letter) => client.raw("SUBSCRIBE", letter.repeat(1.5e6));
  assert.deepEqual([(await subscribe("a"))[0], (await subscribe("b"))[0]], ["*", "*"]);
  assert.match(await subscribe("c"), /^-OOM/);
  await client.raw("RESET");
  assert.equal((await subscribe("c"))[0], "*");
});
