import assert from "node:assert/strict";
import { test } from "node:test";
import { crc32 } from "node:zlib";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { Appender } from "../../../../src/persistence/aof/appender.ts";
import { formatManifest, parseManifest } from "../../../../src/persistence/aof/manifest.ts";
import { scanFile } from "../../../../src/persistence/aof/scan-file.ts";
import { AofScanner } from "../../../../src/persistence/aof/scanner.ts";
import { DamageError } from "../../../../src/rdb/damage.ts";
import { encodeCommand } from "../../../support/resp.ts";
import { SimulatedDisk } from "../support/simulated-disk.ts";

const set = (key: string, value: string) => encodeCommand(["SET", key, value]);
const transaction = (...commands: string[]) =>
  [encodeCommand(["MULTI"]), ...commands, encodeCommand(["EXEC"])].join("");
const UNITS = [set("a", "1"), transaction(set("b", "2"), set("c", "#3\r\n")), set("d", "x".repeat(12)), set("e", "")];

async function aofOf(groups: string[]) {
  const disk = new SimulatedDisk();
  const appender = new Appender(await disk.open("/aof", "create"), 0);
  for (const group of groups) {
    appender.append(Bytes.from(group).block, 0, group.length);
    appender.write();
  }
  return disk.get("/aof");
}

function recorder() {
  const add = (text: string) => {
    record.commands += text;
  };
  const record = {
    commands: "",
    command: (block, start, end) => add(block.bytes.toString("latin1", start, end)),
    beginTransaction: () => add(encodeCommand(["MULTI"])),
    endTransaction: () => add(encodeCommand(["EXEC"])),
    annotation() {},
  };
  return record;
}

async function scan(file: Buffer) {
  const listener = recorder();
  const options = { path: "/aof", sizeBytes: file.length, startOffset: 0, maxCorruptBytes: 0, onProgress() {} };
  const end = await scanFile(new SimulatedDisk().put("/aof", file), { ...options, listener });
  return { ...end, commands: listener.commands };
}

test("a group ends with its length, and its CRC-32 XOR its offset", async () => {
  const first = `123456789${encodeCommand(["PING", "#CRC:9:cbf43926"])}`;
  const second = `123456789${encodeCommand(["PING", `#CRC:9:${((0xcbf43926 ^ first.length) >>> 0).toString(16)}`])}`;
  assert.equal((await aofOf(["123456789", "123456789"])).toString(), first + second);
});

test("a whole group that is cut out, doubled or moved is damage", async () => {
  const groups = (await aofOf(UNITS)).toString("latin1").split(/(?<=#CRC:\w+:\w+\r\n)/);
  for (const order of ["123", "023", "013", "00123", "01123", "01233", "0213"]) {
    const file = Buffer.from([...order].map((index) => groups[Number(index)]).join(""), "latin1");
    await assert.rejects(scan(file), /changed, moved or repeated/, order);
  }
});

test("the bare seals of 0.1.0 are checked, also when it has been run on a newer file", async () => {
  const sealed = (group: string) => `${group}#CRC:${group.length}:${crc32(group).toString(16).padStart(8, "0")}\r\n`;
  const old = UNITS.map(sealed).join("");
  assert.equal((await scan(Buffer.from(old))).commands, UNITS.join(""));
  await assert.rejects(scan(Buffer.from(old.replace("xx", "xy"))), DamageError);
  const rolledBack = sealed((await aofOf(UNITS)).toString("latin1")) + old;
  assert.equal((await scan(Buffer.from(rolledBack))).commands, UNITS.join("").repeat(2));
});

test("chunks of any size give the same commands", async () => {
  const file = await aofOf(UNITS);
  for (let chunkBytes = 1; chunkBytes < 40; chunkBytes++) {
    const listener = recorder();
    const scanner = new AofScanner(listener, 0, file.length);
    for (let at = 0; at < file.length; at += chunkBytes) scanner.push(file.subarray(at, at + chunkBytes));
    assert.equal(listener.commands, UNITS.join(""));
    assert.equal(scanner.sealedOffset, file.length);
  }
});

test("an AOF cut anywhere, or zeroed from anywhere, ends at its last whole transaction", async () => {
  const file = await aofOf(UNITS);
  const text = file.toString("latin1");
  const boundaries = [
    0,
    file.length,
    ...UNITS.flatMap((unit) => [text.indexOf(unit), text.indexOf(unit) + unit.length]),
  ];
  for (let cut = 0; cut <= file.length; cut++) {
    const expected = Math.max(...boundaries.filter((boundary) => boundary <= cut));
    assert.equal((await scan(file.subarray(0, cut))).wholeOffset, expected);
    assert.equal((await scan(Buffer.from(file).fill(0, cut))).wholeOffset, expected);
  }
});

test("no change to one byte alters or drops a write unnoticed", async () => {
  const file = await aofOf(UNITS);
  for (let at = 0; at < file.length; at++) {
    for (const byte of [0, 0x0a, 0x23, 0x39, file[at] ^ 1]) {
      const damaged = Buffer.from(file).fill(byte, at, at + 1);
      const result = await scan(damaged).catch((error) => error);
      if (result instanceof DamageError || byte === file[at]) continue;
      // A last seal whose PING is misspelt is an unknown command, which the replay refuses.
      assert.ok(result.commands.startsWith(UNITS.join("")), `byte ${at} set to ${byte}`);
      assert.ok(at >= file.lastIndexOf("*2") && result.wholeOffset >= file.lastIndexOf("*2"));
    }
  }
});

test("a length that runs past the end of the file is damage when the group was completed", async () => {
  const file = await aofOf([set("a", "x".repeat(100)), set("b", "2")]);
  const damaged = Buffer.from(file.toString("latin1").replace("$100", "$900"), "latin1");
  await assert.rejects(scan(damaged), { name: "DamageError", offset: 0 });
  await assert.rejects(scan(damaged.subarray(0, -3)), { name: "DamageError", offset: 0 });
});

test("seals inside a torn value are not taken for real ones", async () => {
  const inner = (await aofOf(UNITS)).toString("latin1");
  const file = await aofOf([set("backup", `${inner}and more`)]);
  assert.equal((await scan(file.subarray(0, file.indexOf("and more") + 3))).wholeOffset, 0);
});

test("Redis's unsealed commands and annotations are read, and reported as unsealed", async () => {
  const foreign = `#TS:1700000000\r\n${transaction("#TS:1700000001\r\n", set("k", "v"))}`;
  const result = await scan(Buffer.concat([await aofOf(UNITS), Buffer.from(foreign)]));
  assert.equal(result.commands, UNITS.join("") + transaction(set("k", "v")));
  assert.equal(result.unsealedBytes, foreign.length);
  assert.equal(result.unsealedCrc.toString(16).padStart(8, "0"), (await aofOf([foreign])).toString().slice(-10, -2));
  await assert.rejects(scan(Buffer.from(`${set("a", "1")}junk${set("b", "2")}`)), { offset: set("a", "1").length });
});

test("a manifest reads back, also as an editor saves it", () => {
  const manifest = {
    base: { name: "my file é.2.base.rdb", sequence: 2 },
    history: [{ name: "x", sequence: 1 }],
    increments: [{ name: "appendonly.aof.4.incr.aof", sequence: 4 }],
  };
  const rdbs = new Map([["my dump é.rdb", { fingerprints: ["1-a", "2-b"], isKept: true }]]);
  const text = formatManifest(manifest, rdbs);
  assert.deepEqual(parseManifest(text), { manifest, rdbs });
  assert.deepEqual(parseManifest(`\xef\xbb\xbf${text.replaceAll("\n", "\r\n\r\n")}# note`), { manifest, rdbs });
});

test("a manifest that cannot be right is refused", () => {
  const base = "file a seq 1 type b\n";
  const unordered = "file a seq 2 type i\nfile b seq 1 type i\n";
  for (const text of [
    "",
    "file ../a seq 1 type b\n",
    "file a seq 1\n",
    "file a seq x type i\n",
    base + base,
    unordered,
  ]) {
    assert.throws(() => parseManifest(text), DamageError);
  }
});
