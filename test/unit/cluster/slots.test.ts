import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { open } from "../../../src/index.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { slotOfKey } from "../../../src/structures/key-slot.ts";
import { SlotIndex } from "../../../src/structures/slot-index.ts";
import { eventually } from "../../support/eventually.ts";
import { newMemory } from "../../support/manual-engine.ts";
import { Random } from "../../support/random.ts";

/** As the cluster specification defines it, a bit at a time. */
function specifiedSlot(key: string) {
  let crc = 0;
  for (const char of /^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key) {
    crc ^= char.charCodeAt(0) << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc % 16384;
}

test("a key's slot follows the specification", () => {
  assert.equal(specifiedSlot("123456789"), 0x31c3);
  const key = fc.string({ unit: fc.constantFrom(..."{}az|\0\xfb\xff12345"), maxLength: 24, size: "max" });
  const view = new Bytes();
  const property = fc.property(key, (text) => {
    assert.equal(slotOfKey(view.point(Bytes.from(`{${text}}`).block, 1, text.length)), specifiedSlot(text));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("the slot index holds what was added and not removed, through splits, compaction and copies", () => {
  const random = new Random(1);
  const memory = newMemory();
  let index = new SlotIndex(memory);
  const model: number[][] = [[], [], []];
  const positions = [() => random.int(-(2 ** 31), 2 ** 31 - 1), () => random.int(-3, 3), () => random.int(0, 2 ** 20)];
  for (const addRate of [0.9, 0.9, 0.5, 0.1, 0.6, 0.1, 0, 0.8, 0]) {
    for (let step = 0; step < 20_000; step++) {
      const slot = random.int(0, 2);
      const list = model[slot];
      if (random.chance(addRate)) {
        const position = positions[slot]();
        index.add(slot, position);
        list.push(position);
      } else if (list.length > 0) index.remove(slot, list.splice(random.int(0, list.length - 1), 1)[0]);
      if (step % 100 === 0) memory.compactStep();
    }
    for (const [slot, list] of model.entries()) {
      assert.equal(index.count(slot), list.length);
      assert.equal(index.list(slot, 10).length, Math.min(list.length, 10));
      assert.deepEqual(index.list(slot, Infinity).sort(), list.toSorted());
    }
    const copy = index.clone(memory);
    index.release();
    index = copy;
  }
  for (const [slot, list] of model.entries()) for (const position of list) index.remove(slot, position);
  assert.deepEqual([index.count(0), memory.usedBytes], [0, 0]);
});

test("a slot's keys are counted and listed, however they came and went", async () => {
  await using db = await open({ config: { "cluster-enabled": "yes" } });
  await db.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
  const slot = await db.call<number>("CLUSTER", "KEYSLOT", "t");
  const listed = async () => (await db.call<string[]>("CLUSTER", "GETKEYSINSLOT", slot, 1e9)).sort();
  const keys = Array.from({ length: 6000 }, (_, index) => `{t}${index}`);
  await db.call("MSET", ...keys.flatMap((key) => [key, "v"]));
  await db.call("SET", "elsewhere", "v");
  assert.deepEqual(await listed(), keys.toSorted());
  await db.call("DEL", ...keys.slice(3));
  await db.call("RENAME", "{t}0", "{t}renamed");
  await db.call("PEXPIRE", "{t}1", 1000);
  await db.call("RPUSH", "{t}emptied", "a");
  await db.call("LPOP", "{t}emptied");
  await db.advance(1000);
  await eventually(async () => assert.deepEqual(await listed(), ["{t}2", "{t}renamed"]));
  assert.equal(await db.call("CLUSTER", "COUNTKEYSINSLOT", slot), 2);
  await db.call("FLUSHALL");
  assert.deepEqual(await listed(), []);
});
