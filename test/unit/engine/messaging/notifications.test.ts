import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../../../../src/index.ts";
import recorded from "../../../fixtures/keyspace-events.json" with { type: "json" };
import { connect } from "../../../support/client.ts";

async function listening(t, letters: string) {
  const db = await open({ config: { "notify-keyspace-events": letters } });
  const subscriber = await connect(await db.listen());
  t.after(() => db.close());
  await subscriber.call("PSUBSCRIBE", "*");
  async function heard(): Promise<string[]> {
    await db.call("PUBLISH", "end", "");
    const messages: string[] = [];
    for (
      let [, , channel, text] = await subscriber.read();
      channel !== "end";
      [, , channel, text] = await subscriber.read()
    ) {
      messages.push(`${channel} ${text}`);
    }
    return messages;
  }
  return { db, heard };
}

test(`each channel gets the events that ${recorded.server} publishes, in its order`, async (t) => {
  const { db, heard } = await listening(t, "KAnocS");
  const byChannel = (messages) => messages.toSorted((a, b) => a.split(" ")[0].localeCompare(b.split(" ")[0]));
  for (const [command, expected] of recorded.steps) {
    await db.call(...command.split(" "));
    assert.deepEqual(byChannel(await heard()), byChannel(expected), command);
  }
});

test("TS.INCRBY and TS.DECRBY are generic events, as in RedisTimeSeries", async (t) => {
  const { db, heard } = await listening(t, "Kg");
  await db.call("TS.ADD", "k", 1, 1);
  for (const name of ["TS.INCRBY", "TS.DECRBY"]) await db.call(name, "k", 1, "TIMESTAMP", 2);
  assert.deepEqual(await heard(), ["__keyspace@0__:k ts.incrby", "__keyspace@0__:k ts.decrby"]);
});

test("fields are announced on four kinds of channel, also when they expire", async (t) => {
  const { db, heard } = await listening(t, "hSTIV");
  await db.call("HSET", "k", "a,1", 1, "b", 2);
  assert.deepEqual(await heard(), [
    "__subkeyspace@0__:k hset|3:a,1,1:b",
    "__subkeyevent@0__:hset 1:k|3:a,1,1:b",
    "__subkeyspaceitem@0__:k\na,1 hset",
    "__subkeyspaceitem@0__:k\nb hset",
    "__subkeyspaceevent@0__:hset|k 3:a,1,1:b",
  ]);
  await db.call("HEXPIRE", "k", 10, "FIELDS", 1, "b");
  await db.call("CONFIG", "SET", "notify-keyspace-events", "hS");
  await heard();
  await db.advance(11_000);
  assert.deepEqual(await heard(), ["__subkeyspace@0__:k hexpired|1:b"]);
});
