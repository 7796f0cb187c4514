import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Decoder } from "../../../src/client/decoder.ts";
import { formatJson } from "../../../src/client/format.ts";
import { parseOptions } from "../../../src/client/options.ts";
import { Verbatim } from "../../../src/client/reply.ts";
import { CONNECTION_OPTIONS, targetOf } from "../../../src/client/target.ts";
import { asWord, escapeBytes, toBytes, toText } from "../../../src/client/text.ts";
import { mayHoldPassword, splitCommand } from "../../../src/client/words.ts";

const check = (arbitrary, predicate) => fc.assert(fc.property(arbitrary, predicate), { seed: 10, numRuns: 300 });
const latin1 = (data) => Buffer.from(data).toString("latin1");
const pieces = fc.oneof(
  fc.uint8Array({ maxLength: 4 }).map(latin1),
  fc.string({ unit: "binary", maxLength: 3 }).map(latin1),
  fc.constantFrom("\\", '"', "'", " ", "\r\n", "\\x41", latin1("\ufeff"), latin1("\u009b"), latin1("\u202e")),
);
const anyBytes = fc.array(pieces).map((parts) => parts.join(""));

test("UTF-8 conversion agrees with Buffer's", () => {
  check(fc.string({ unit: "binary" }), (text) => assert.equal(toBytes(text), latin1(text)));
  check(anyBytes, (bytes) => assert.equal(toText(bytes), Buffer.from(bytes, "latin1").toString()));
});

test("any bytes can be spelled as words and read back", () => {
  check(fc.array(anyBytes), (words) => assert.deepEqual(splitCommand(toBytes(words.map(asWord).join(" "))), words));
});

test("escaped text and JSON hold nothing that a terminal acts on", () => {
  check(anyBytes, (bytes) => {
    const json = formatJson(Buffer.from(bytes, "latin1"));
    assert.equal(typeof JSON.parse(json), "string");
    assert.doesNotMatch(escapeBytes(bytes) + json, /[\p{Cc}\u202e]/u);
  });
  assert.equal(escapeBytes(`${latin1("é日本")}\x1b\xff`), "é日本\\x1b\\xff");
});

test("replies of every type are decoded, however the stream is cut", () => {
  const join = (marker, count, parts) => `${marker}${count}\r\n${parts.map(([wire]) => wire).join("")}`;
  const { element } = fc.letrec((tie) => ({
    element: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom<unknown[]>(
        ["+OK\r\n", "OK"],
        [":-9223372036854775808\r\n", "-9223372036854775808"],
        ["-ERR no\r\n", new Error("ERR no")],
        ["!3\r\nERR\r\n", new Error("ERR")],
        ["$-1\r\n", null],
        ["*-1\r\n", null],
        ["_\r\n", null],
        ["#f\r\n", false],
        [",-inf\r\n", -Infinity],
        [",1.5e300\r\n", 1.5e300],
        ["(18446744073709551616\r\n", 2n ** 64n],
        ["=6\r\ntxt:\xff\n\r\n", new Verbatim(Buffer.of(0xff, 10))],
        ["|1\r\n+ttl\r\n*1\r\n:1\r\n#t\r\n", true],
        [
          "%2\r\n$1\r\n\xfe\r\n:1\r\n$1\r\n\xff\r\n%0\r\n",
          new Map<Buffer, unknown>([
            [Buffer.of(0xfe), "1"],
            [Buffer.of(0xff), new Map()],
          ]),
        ],
      ),
      anyBytes.map((bytes) => [`$${bytes.length}\r\n${bytes}\r\n`, Buffer.from(bytes, "latin1")]),
      fc
        .tuple(fc.constantFrom("*", "~", ">"), fc.array(tie("element"), { maxLength: 3 }))
        .map(([marker, parts]) => [join(marker, parts.length, parts), parts.map(([, reply]) => reply)]),
    ),
  }));
  check(fc.tuple(fc.array(element), fc.integer({ min: 1, max: 40 })), ([sent, step]) => {
    const stream = Buffer.from(sent.map(([wire]) => wire).join(""), "latin1");
    const decoder = new Decoder();
    const frames = [];
    for (let at = 0; at < stream.length; at += step) frames.push(...decoder.read(stream.subarray(at, at + step)));
    assert.deepEqual(
      frames,
      sent.map(([wire, reply]) => ({ reply, isPush: wire[0] === ">" })),
    );
  });
  for (const text of ["H", "$x\r\n", "*-2\r\n"])
    assert.throws(() => new Decoder().read(Buffer.from(text)), SyntaxError);
});

test("unbalanced quotes are refused", () => {
  for (const line of ['get "a', "get 'a", 'get "a"b', 'get "a\\"', 'get "a\\']) {
    assert.throws(() => splitCommand(line), /Unbalanced/, line);
  }
});

test("lines that carry a password are recognised", () => {
  const secret = [
    "AUTH pw",
    '"\\x61uth" "pw',
    "hello 3 auth me pw",
    "acl setuser me >pw",
    "config set maxmemory 1 requirepass pw",
    "CONFIG SET masterauth pw",
    "config set tls-key-file-pass pw",
    'migrate h 1 "" 0 9 AUTH2 me pw keys k',
    "sentinel set m auth-pass pw",
    "connect redis://me:pw@h",
  ];
  assert.deepEqual(secret.filter(mayHoldPassword), secret);
  assert.deepEqual(["get auth:1", "set author x", "config get save"].filter(mayHoldPassword), []);
});

test("options end at the command, and single options win over a URL", () => {
  const argv = ["-u", "rediss://me:p%40ss@[::1]:7000/3", "-n", "4", "lrange", "-p", "0", "-1"];
  const { values, rest } = parseOptions(argv, CONNECTION_OPTIONS);
  const { host, port, user, password, db, tls } = targetOf(values);
  assert.deepEqual([host, port, user, password, db, tls?.rejectUnauthorized], ["::1", 7000, "me", "p@ss", 4, true]);
  assert.deepEqual(rest, ["lrange", "-p", "0", "-1"]);
  assert.equal(targetOf({ url: "redis://secret@h" }).password, "secret");
  assert.equal(targetOf({ url: "redis://h" }).tls, undefined);
});
