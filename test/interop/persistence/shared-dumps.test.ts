import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { DamageError } from "../../../src/rdb/damage.ts";
import { Random } from "../../support/random.ts";
import { sharedPath } from "../../support/shared.ts";
import { DUMP, Simulated } from "../../unit/persistence/support/instances.ts";
import { type RecordedKey, readRdb } from "../../unit/persistence/support/read-rdb.ts";
import { SimulatedDisk } from "../../unit/persistence/support/simulated-disk.ts";

const names = readdirSync(sharedPath("rdb"))
  .filter((name) => name.endsWith(".rdb"))
  .map((name) => name.slice(0, -".rdb".length));
const dumpOf = (name: string) => readFileSync(sharedPath("rdb", `${name}.rdb`));

/** The JSON holds text as UTF-8, with a replacement character for each byte that is not. */
const asText = (bytes: string) => Buffer.from(bytes, "latin1").toString();

function describeActual({ db, key, deadlineMs, kind, items, stream }: RecordedKey) {
  const contents = {
    set: () => items.map(asText).sort(),
    zset: () => Object.fromEntries(items.map(([member, score]) => [asText(member), score])),
    hash: () => Object.fromEntries(items.map(([field, value, deadline]) => [asText(field), [asText(value), deadline]])),
    stream: () => ({
      entries: items.map(([id, words]) => [
        id,
        Object.fromEntries(words.flatMap((word, at) => (at % 2 ? [[words[at - 1], word]] : []))),
      ]),
      lastId: stream.counters[0],
      groups: stream.groups,
    }),
  };
  return { db, key: asText(key), deadlineMs, kind, contents: contents[kind]?.() ?? items.map(asText) };
}

function describeStated(stated) {
  const contents = {
    string: () => [stated.value],
    list: () => stated.values,
    set: () => stated.members.toSorted(),
    zset: () => Object.fromEntries(stated.entries.map(({ member, score }) => [member, score])),
    hash: () =>
      Object.fromEntries(
        Object.entries(stated.hash).map(([field, value]) => [field, [value, stated.expire?.[field] ?? 0]]),
      ),
    stream: () => ({
      entries: stated.entries.flatMap((node) =>
        node.msgs.filter((entry) => !entry.deleted).map((entry) => [entry.id, entry.fields]),
      ),
      lastId: stated.lastId,
      groups: (stated.groups ?? []).map((group) => ({
        name: group.name,
        lastId: group.lastId,
        pending: (group.pending ?? []).map((entry) => [entry.id, entry.deliveryTime, entry.deliveryCount]),
        consumers: (group.consumers ?? []).map((each) => [
          each.name,
          each.seenTime,
          each.activeTime ?? each.seenTime,
          each.pending ?? [],
        ]),
      })),
    }),
  };
  const deadlineMs = stated.expiration ? Date.parse(stated.expiration) : 0;
  return { db: stated.db, key: stated.key, deadlineMs, kind: stated.type, contents: contents[stated.type]() };
}

/** Orders what has no order of its own. */
function inOneOrder(keys: RecordedKey[]) {
  const byText = (a: unknown, b: unknown) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1);
  const ordered = ({ items, stream, ...rest }: RecordedKey) => ({
    ...rest,
    items: rest.kind === "list" ? items : items.toSorted(byText),
    stream: stream && [stream.counters, stream.groups],
  });
  return keys.map(ordered).sort(byText);
}

for (const name of names) {
  test(`${name}.rdb reads as its stated contents, whole and in small chunks, and loads`, async () => {
    const stated = JSON.parse(readFileSync(sharedPath("rdb", `${name}.json`), "utf8"));
    const whole = readRdb(dumpOf(name));
    const keys = stated.filter(({ type }) => type !== "aux" && type !== "functions");
    assert.deepEqual(whole.keys.map(describeActual), keys.map(describeStated));
    assert.deepEqual(
      whole.libraries,
      stated.flatMap((each) => each.functionsLua ?? []),
    );
    assert.deepEqual(readRdb(dumpOf(name), 7).keys, whole.keys);

    // Through the engine and out again, at a time before any of the deadlines.
    const server = await Simulated.open(new SimulatedDisk().put(DUMP, dumpOf(name)), {}, 1000);
    await server.call("SAVE");
    const saved = readRdb(server.disk.get(DUMP));
    assert.deepEqual(inOneOrder(saved.keys), inOneOrder(whole.keys));
    assert.deepEqual(saved.libraries, whole.libraries);
  });
}

test("a changed dump is read or refused, and never fails in any other way", () => {
  const random = new Random(5);
  for (const dump of names.map(dumpOf).filter((each) => each.length < 6000)) {
    for (let round = 0; round < 100; round++) {
      const changed = Buffer.from(dump);
      for (let left = random.int(1, 3); left > 0; left--) {
        changed[random.int(9, dump.length - 1)] = random.pick([0, 0x80, 0x81, 0xc3, 0xff, random.int(0, 255)]);
      }
      try {
        readRdb(changed, random.int(50, 500));
      } catch (error) {
        if (!(error instanceof DamageError)) throw error;
      }
    }
  }
});
