import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { parseInt64 } from "../../../src/memory/integers.ts";
import { Reply } from "../../../src/protocol/reply.ts";
import { quoteWord, splitWords } from "../../../src/protocol/words.ts";
import { Glob, matchesGlob } from "../../../src/structures/glob.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

const binary = (maxLength) =>
  fc.uint8Array({ maxLength, size: "max" }).map((array) => Buffer.from(array).toString("latin1"));
const word = fc.oneof(binary(12), binary(300), fc.constantFrom("\r\n", "$3\r\n", "*1"));
const bulk = (text) => `$${text.length}\r\n${text}\r\n`;

test("a pipeline split at any bytes gives the same replies", () => {
  const request = fc.oneof(
    word.map((text) => [encode(["ECHO", text]), bulk(text)]),
    word.map((text) => [`echo ${quoteWord(text)}\r\n`, bulk(text)]),
    fc.array(word, { minLength: 1, maxLength: 40 }).map((keys) => [encode(["EXISTS", ...keys]), ":0\r\n"]),
    fc.constantFrom(["\r\n", ""], ["*0\r\n", ""], ["*-1\r\n", ""], ["PING\n", "+PONG\r\n"]),
  );
  const server = new ManualEngine();
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 4000 })), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(request, { maxLength: 70, size: "max" }), sizes, (requests, cuts) => {
      const input = requests.map(([bytes]) => bytes).join("");
      let output = "";
      for (let at = 0, turn = 0; at < input.length; turn++) {
        const end = at + cuts[turn % cuts.length];
        output += server.send(input.slice(at, end));
        at = end;
      }
      assert.equal(output, requests.map(([, reply]) => reply).join(""));
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("damaged requests never throw, and never get an internal error", () => {
  const piece = fc.constantFrom(
    "*",
    "$",
    "-",
    "0",
    "1",
    "2",
    "4",
    "99999999999",
    "\r\n",
    "\r",
    "\n",
    "ECHO",
    '"',
    " ",
    "\0",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30, size: "max" }), (pieces) => {
      assert.doesNotMatch(new ManualEngine().send(pieces.join("")), /internal error/);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a declared length allocates nothing until its bytes arrive", () => {
  const server = new ManualEngine();
  assert.equal(server.send("*8000000\r\n$3\r\nSET\r\n$536870912\r\nabc"), "");
  const [client] = server.engine.clients.values();
  assert.ok(client.input.capacity <= 1024);
});

test("quoted words read back", () => {
  fc.assert(
    fc.property(fc.array(word), (words) => assert.deepEqual(splitWords(words.map(quoteWord).join(" ")), words)),
    { seed: 1 },
  );
});

test("64-bit integers are read and written exactly", () => {
  const near = fc.tuple(
    fc.constantFrom(0n, 10n ** 9n, 2n ** 31n, 10n ** 15n, 2n ** 53n),
    fc.bigInt(-2n, 2n),
    fc.constantFrom(1n, -1n),
  );
  const integer = fc.oneof(
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    near.map(([base, step, sign]) => (base + step) * sign),
  );
  fc.assert(
    fc.property(integer, (value) => {
      const parsed = parseInt64(Bytes.from(String(value)));
      const reply = new Reply();
      reply.integer(parsed);
      reply.decimal(parsed);
      assert.equal(reply.block.bytes.toString("latin1", 0, reply.length), `:${value}\r\n${bulk(String(value))}`);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("globs agree with regular expressions", () => {
  const parts = { a: "a", b: "b", "*": ".*", "?": ".", "[ab]": "[ab]", "[^a]": "[^a]", "[c-a]": "[a-c]", "\\*": "\\*" };
  const text = fc.string({ unit: fc.constantFrom(..."abc*"), minLength: 1, maxLength: 8 });
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...Object.keys(parts)), { maxLength: 6 }), text, (glob, subject) => {
      const expected = new RegExp(`^${glob.map((part) => parts[part]).join("")}$`).test(subject);
      assert.equal(matchesGlob(Bytes.from(glob.join("")), Bytes.from(subject)), expected);
      assert.equal(new Glob(Bytes.from(glob.join(""))).matches(Bytes.from(subject)), expected);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("a glob of many stars ends", () => {
  assert.equal(matchesGlob(Bytes.from(`${"a*".repeat(500)}b`), Bytes.from("a".repeat(5000))), false);
});
