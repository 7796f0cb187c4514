import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Block } from "../../../src/memory/block.ts";
import { Bytes } from "../../../src/memory/bytes.ts";
import { Crc64, joinCrc64 } from "../../../src/rdb/crc64.ts";
import { Opcode, RdbType } from "../../../src/rdb/format.ts";
import { ListpackWriter } from "../../../src/rdb/listpack-writer.ts";
import { lzfCompress, lzfDecompress } from "../../../src/rdb/lzf.ts";
import { ModuleOutput } from "../../../src/rdb/module-format.ts";
import { RdbOutput } from "../../../src/rdb/output.ts";
import { readRdb } from "./support/read-rdb.ts";

const SEEDED = { seed: 1, numRuns: 200 };
const latin1 = (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1");
const anyString = fc.oneof(
  fc.uint8Array({ maxLength: 300 }).map(latin1),
  fc.bigInt(-(2n ** 33n), 2n ** 33n).map(String),
  fc.integer({ min: -40000, max: 40000 }).map(String),
  fc.constantFrom("-0", "007", "+1", " 1"),
  fc.array(fc.tuple(fc.string(), fc.nat(400))).map((runs) => runs.map(([text, count]) => text.repeat(count)).join("")),
);

function fileOf(write: (output: RdbOutput) => void, header = "REDIS0010") {
  const output = new RdbOutput();
  output.appendText(header);
  write(output);
  output.byte(Opcode.end);
  output.uint64(new Crc64().update(output.block.view, 0, output.length).value, true);
  return output.block.bytes.subarray(0, output.length);
}

test("CRC-64 has the check value of the Jones polynomial, however the input is split", () => {
  const { view } = Bytes.from("123456789").block;
  for (let split = 0; split <= 9; split++) {
    assert.equal(new Crc64().update(view, 0, split).update(view, split, 9).value, 0xe9c6d914c4b8d9can);
    const [first, second] = [new Crc64().update(view, 0, split), new Crc64().update(view, split, 9)];
    assert.equal(joinCrc64(first.value, second.value, 9 - split), 0xe9c6d914c4b8d9can);
  }
});

test("LZF stays inside its output and reads back", () => {
  const property = fc.property(anyString, fc.nat(2000), (text, room) => {
    const input = Buffer.from(text, "latin1");
    const packed = Buffer.alloc(room + 8);
    const end = lzfCompress(input, 0, input.length, packed, 0, room);
    assert.ok(end <= room && packed.subarray(room).every((byte) => byte === 0));
    if (end < 0) return;
    const output = Buffer.alloc(input.length);
    assert.ok(lzfDecompress(new Block(packed), 0, end, new Block(output), output.length));
    assert.deepEqual(output, input);
    assert.equal(lzfDecompress(new Block(packed), 0, end, new Block(output), output.length + 1), false);
  });
  fc.assert(property, SEEDED);
});

test("strings read back in chunks of any size", () => {
  const property = fc.property(
    anyString,
    fc.array(anyString, { minLength: 1 }),
    fc.integer({ min: 1, max: 99 }),
    (key, items, chunk) => {
      const file = fileOf((output) => {
        output.byte(RdbType.list).string(Bytes.from(key)).count(items.length);
        for (const item of items) output.string(Bytes.from(item));
      });
      assert.deepEqual(readRdb(file, chunk).keys, [{ db: 0, key, deadlineMs: 0, kind: "list", items }]);
    },
  );
  fc.assert(property, SEEDED);
});

test("what cannot be read is refused with its reason and offset", () => {
  const valid = fileOf((output) => output.byte(RdbType.string).text("k").text("value"));
  const string = (output: RdbOutput) => output.byte(RdbType.string).text("k");
  const refusals: [Buffer, RegExp, number][] = [
    [fileOf(() => {}, "REDIS0016"), /unsupported RDB version 16/, 0],
    [fileOf(() => {}, "VALKEY081"), /unsupported RDB version 81/, 0],
    [Buffer.from("not a dump at all"), /no RDB signature/, 0],
    [fileOf((output) => output.byte(99).text("k")), /unknown value type 99/, 9],
    [
      fileOf((output) => new ModuleOutput(output.byte(RdbType.module).text("k")).id("graphdata", 3)),
      /module type "graphdata"/,
      9,
    ],
    [fileOf((output) => writeModuleAux(output, "graphdata", 1)), /module type "graphdata"/, 21],
    [valid.subarray(0, 14), /unexpected end/, 9],
    [Buffer.from(latin1(valid).replace("value", "vaLue"), "latin1"), /wrong checksum/, 18],
    [fileOf((output) => string(output).count(2 ** 40)), /more than 2 GiB/, 9],
    [fileOf((output) => string(output).count(2 ** 30)), /unexpected end/, 9],
    [
      fileOf((output) =>
        string(output)
          .byte(0xc3)
          .count(2)
          .count(2 ** 30),
      ),
      /damaged compressed string/,
      9,
    ],
    [fileOf((output) => output.byte(RdbType.zset).text("k").count(1).text("m").double(Number.NaN)), /not a number/, 13],
  ];
  for (const [file, message, offset] of refusals) assert.throws(() => readRdb(file), { message, offset });
});

/** A record for before the keys, whose one field is a count. */
function writeModuleAux(output: RdbOutput, name: string, count: number) {
  new ModuleOutput(output.byte(Opcode.moduleAux)).id(name, 3);
  for (const number of [2, 1, 2, count, 0]) output.count(number);
}

test("the auxiliary records of unused modules are passed over", () => {
  const file = fileOf((output) => {
    for (const name of ["GearsType", "graphdata"]) writeModuleAux(output, name, 0);
    output.byte(RdbType.string).text("k").text("v");
  });
  assert.deepEqual(readRdb(file, 1).keys, [{ db: 0, key: "k", deadlineMs: 0, kind: "string", items: ["v"] }]);
});

/** Redis 8.10's forms, written as its readers describe them. */
function writeTemplateHashes(output: RdbOutput) {
  const listpack = (...items: string[]) => {
    const writer = new ListpackWriter();
    for (const item of items) writer.string(Bytes.from(item));
    writer.flush(output);
  };
  output.byte(Opcode.hashTemplate).count(7).count(2).text("age").text("name");
  output.byte(RdbType.templateListpackById).text("a");
  listpack("7", "36", "ada");
  output.byte(RdbType.templateHashById).text("b").count(7).text("41").text("bob");
  output.byte(RdbType.templateListpack).text("c").count(0);
  listpack("id");
  listpack("99", "5");
  output.byte(RdbType.templateHash).text("d").count(1).count(2).text("x").text("y").text("1").text("2");
}

test("hashes that share a template load as plain ones, in chunks of any size", () => {
  const file = fileOf(writeTemplateHashes, "REDIS0015");
  for (const chunkBytes of [1, 7, file.length]) {
    const hashes = readRdb(file, chunkBytes).keys.map(({ key, items }) => [key, Object.fromEntries(items)]);
    assert.deepEqual(Object.fromEntries(hashes), {
      a: { age: "36", name: "ada" },
      b: { age: "41", name: "bob" },
      c: { id: "5" },
      d: { x: "1", y: "2" },
    });
  }
  const orphan = fileOf((output) => output.byte(RdbType.templateHashById).text("a").count(7).text("1"), "REDIS0015");
  assert.throws(() => readRdb(orphan), { message: /without its template/ });
});

test("a module's metadata on a key is passed over only if the module allows that", () => {
  const fileWith = (flags: number) =>
    fileOf((output) => {
      output
        .byte(Opcode.keyMetadata)
        .count(1)
        .raw(Buffer.from([flags, 1, 2, 3]))
        .count(2)
        .count(42)
        .count(5)
        .text("note")
        .count(0);
      output.byte(RdbType.string).text("k").text("v");
    }, "REDIS0013");
  assert.deepEqual(
    readRdb(fileWith(1), 3).keys.map(({ key }) => key),
    ["k"],
  );
  assert.throws(() => readRdb(fileWith(0)), { message: /only a Redis module can read/ });
});
