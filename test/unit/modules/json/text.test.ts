import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { JsonServer, latin1, print, values } from "./support.ts";

const SEEDED = { seed: 18, numRuns: 400 };
const server = new JsonServer();

function roundTrip(text, ...options) {
  const reply = server.call("JSON.SET", "k", "$", text, ...options);
  return reply === "OK" ? server.call("JSON.GET", "k") : reply;
}

/** The same value with white space, escapes for all beyond ASCII, and exponents. */
function printLoosely(value) {
  if (value instanceof Map) {
    return `{ ${[...value].map(([name, each]) => `\t${printLoosely(name)} : ${printLoosely(each)}\r\n`)}}`;
  }
  if (Array.isArray(value)) return `[ ${value.map(printLoosely).join(" , ")}\n]`;
  if (typeof value === "number" && value !== 0) return value.toExponential(20).toUpperCase();
  return print(value).replace(/[^ -.0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

test("any value comes back as it was, however it was written, and through a dump", () => {
  fc.assert(
    fc.property(values, (value) => {
      assert.equal(roundTrip(printLoosely(value)), print(value));
      assert.equal(roundTrip(print(value)), print(value));
      assert.equal(server.raw("RESTORE", "copy", 0, server.dump("k"), "REPLACE"), "+OK\r\n");
      assert.equal(server.call("JSON.GET", "copy"), print(value));
    }),
    SEEDED,
  );
});

test("damaged text is accepted exactly when JSON.parse accepts it, and a refusal changes nothing", () => {
  const piece = fc.constantFrom(...'{}[]",:\\-+.01eE tnu\0\x7f', "", "é");
  fc.assert(
    fc.property(values, fc.nat(), fc.nat(2), piece, (value, position, removed, inserted) => {
      const characters = [...print(value)];
      characters.splice(position % characters.length, removed, inserted);
      const text = characters.join("");
      roundTrip("7");
      const reply = roundTrip(text);
      // These two are valid to JSON.parse alone.
      fc.pre(!/^-(number out of range|lone leading|unexpected end of hex)/.test(reply));
      if (/^-[a-zE]/.test(reply)) {
        assert.throws(() => JSON.parse(text));
        assert.equal(server.call("JSON.GET", "k"), "7");
      } else assert.deepEqual(JSON.parse(reply), JSON.parse(text));
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test("a string is refused exactly when it is not UTF-8", () => {
  const byte = fc.constantFrom(
    0x61,
    0x80,
    0x8f,
    0x90,
    0x9f,
    0xa0,
    0xbf,
    0xc1,
    0xc2,
    0xe0,
    0xed,
    0xef,
    0xf0,
    0xf4,
    0xf5,
  );
  fc.assert(
    fc.property(fc.array(byte, { maxLength: 4 }), (bytes) => {
      const text = Buffer.from(bytes).toString("latin1");
      const isValid = latin1(Buffer.from(bytes).toString()) === text;
      const expected = isValid ? "+OK\r\n" : "-Couldn't parse as UTF-8 string\r\n";
      assert.equal(server.raw("JSON.SET", "k", "$", `"${text}"`), expected);
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test("numbers keep their kind", () => {
  const pairs = `1 1, 1.0 1.0, 1.500 1.5, 1e2 100.0, -0 -0.0, 0.00001 0.00001, 0.000001 1e-6, 0.0000000 0.0, 1e-999 0.0,
    1e16 1e16, 9007199254740993 9007199254740993, -9223372036854775808 -9223372036854775808,
    -9223372036854775809 -9.223372036854776e18, 18446744073709551615 18446744073709551615,
    18446744073709551616 1.8446744073709552e19, 0.10000000000000001 0.1`;
  for (const [given, expected] of pairs.split(",").map((pair) => pair.trim().split(" "))) {
    assert.equal(roundTrip(given), expected);
  }
});

test("a repeated name keeps its first place and its last value", () => {
  assert.equal(roundTrip('{"a":1,"b":{"a":2},"a":3}'), '{"a":3,"b":{"a":2}}');
  assert.equal(roundTrip('{"12345":1,"b":2,"\\u00312345":[3],"b":4,"12345":5}'), '{"12345":5,"b":4}');
  assert.equal(roundTrip('{"a":[[[{"a":1}]]],"a":2}'), '{"a":2}');
  // Here a name is first stored in place, and then becomes shared.
  const members = Array.from({ length: 200 }, (_, index) => `"${index}":0`).join();
  const text = `{${members},"lateName":1,"inner":{"lateName":2},"lateName":3}`;
  assert.equal(roundTrip(text), `{${members},"lateName":3,"inner":{"lateName":2}}`);
  assert.equal(server.call("JSON.GET", "k", "$..lateName"), "[3,2]");
});

test("errors say what and where, in the words of RedisJSON's parser", () => {
  for (const [text, message] of [
    ["", "EOF while parsing a value at line 1 column 0"],
    ["\ufeff{}", "expected value at line 1 column 1"],
    ["{a:1}", "key must be a string at line 1 column 2"],
    ["[1,\n 2,]", "trailing comma at line 2 column 4"],
    ['{"a":1 "b":2}', "expected `,` or `}` at line 1 column 8"],
    ["[1", "EOF while parsing a list at line 1 column 2"],
    ["nope", "expected ident at line 1 column 2"],
    ["1 2", "trailing characters at line 1 column 3"],
    ["01", "invalid number at line 1 column 2"],
    ["1e999", "number out of range at line 1 column 5"],
    ['"\\ud800"', "unexpected end of hex escape at line 1 column 8"],
    ["[".repeat(1_000_000), "recursion limit exceeded at line 1 column 128"],
  ]) {
    assert.equal(roundTrip(text), `-${message}`);
  }
  const deepest = "[".repeat(127) + "]".repeat(127);
  assert.equal(roundTrip(deepest), deepest);
});

test("INDENT, NEWLINE and SPACE lay text out as JSON.stringify does", () => {
  const value = { a: [1, [], {}, { b: ["x", null] }], c: {} };
  roundTrip(JSON.stringify(value));
  const options = ["INDENT", "\t", "NEWLINE", "\n", "SPACE", " "];
  assert.equal(server.call("JSON.GET", "k", ...options, "$"), JSON.stringify([value], null, "\t"));
  assert.equal(server.call("JSON.GET", "k", ...options, "a", "c"), JSON.stringify(value, null, "\t"));
});

test("FPHA rounds to the nearest float of its format, and prints the shortest text for it", () => {
  assert.equal(
    roundTrip("[0.1,3.14159,2049,2051,6e-8,1e-9,65504]", "FPHA", "FP16"),
    "[0.1,3.14,2048.0,2052.0,6e-8,0.0,65504.0]",
  );
  assert.equal(roundTrip("[0.1,3.14159,257,-259]", "FPHA", "BF16"), "[0.1,3.14,256.0,-260.0]");
  assert.equal(roundTrip('{"n":1,"v":[1,2]}', "FPHA", "FP64"), '{"n":1,"v":[1.0,2.0]}');
  assert.match(roundTrip("[65520]", "FPHA", "FP16"), /^-value out of range for F16/);
  fc.assert(
    fc.property(fc.float({ noNaN: true, noDefaultInfinity: true }), (value) => {
      const [printed] = JSON.parse(roundTrip(print([value]), "FPHA", "FP32"));
      assert.equal(Math.fround(printed), value);
      assert.ok(value === 0 || Number(printed.toPrecision(9)) === printed);
    }),
    SEEDED,
  );
});
