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
import { bytesOfDraft, draftOf, indentJson, modesOf } from "../../../src/console/page/draft.ts";
import { MemoryUse } from "../../../src/console/page/memory-use.ts";
import { Folder } from "../../../src/console/page/prefix-tree.ts";
import { clusterLayout } from "../../../src/console/page/topology.ts";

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

test("an editor keeps every byte that was not edited, in each mode that it offers", () => {
  check(anyBytes, (bytes) => {
    for (const mode of modesOf(bytes).filter((each) => each !== "JSON")) {
      const draft = draftOf(bytes, mode);
      const asTextAreaGivesIt = draft.text.replace(/\r\n?/g, "\n");
      assert.equal(bytesOfDraft({ ...draft, text: `${asTextAreaGivesIt}!` }), `${bytes}!`);
    }
  });
  assert.throws(() => bytesOfDraft({ ...draftOf("\xff"), text: "C:\\xyz" }), /backslash/);
});

test("JSON is indented as JSON.stringify would, and its numbers and order are left alone", () => {
  check(fc.jsonValue(), (value) => assert.equal(indentJson(JSON.stringify(value)), JSON.stringify(value, null, 2)));
  const draft = draftOf('{"b":12345678901234567890,"1":1.50,"c":"a"}');
  const edited = { ...draft, text: draft.text.replace('"a"', '"x y"') };
  assert.equal(bytesOfDraft(edited), '{"b":12345678901234567890,"1":1.50,"c":"x y"}');
});

const keyNames = fc.array(fc.string({ unit: fc.constantFrom("a", "b", ":"), maxLength: 30 }), { maxLength: 60 });

test("the key tree counts each key once, and forgets removed ones", () => {
  check(keyNames, (keys) => {
    const root = new Folder();
    for (const key of keys) root.add({ key, type: "string", size: 0 });
    assert.equal(root.count, new Set(keys).size);
    assert.equal(root.folders.get("a:")?.count ?? 0, new Set(keys.filter((key) => key.startsWith("a:"))).size);
    for (const key of keys) root.remove(key);
    assert.deepEqual([root.count, root.folders.size, root.keys.size], [0, 0, 0]);
  });
});

test("the parts of a prefix add up to its memory, also past the limit on prefixes", () => {
  const use = new MemoryUse();
  for (let i = 1; i <= 5000; i++) use.add({ key: `user:${i}:name`, type: "string", size: i });
  const users = use.root.children.get("user:");
  const parts = use.partsOf(users);
  assert.ok(parts.length < 300);
  assert.equal(
    parts.reduce((sum, part) => sum + part.sizeBytes, 0),
    (5000 * 5001) / 2,
  );
  assert.equal(use.largest[0].key, "user:5000:name");
});

test("CLUSTER NODES becomes shards in slot order", () => {
  const shards = clusterLayout(
    "b 127.0.0.1:2@12 master,fail - 0 0 2 disconnected 101-16383\n" +
      "c 127.0.0.1:3@13,host slave a 0 0 1 connected\n" +
      "a 127.0.0.1:1@11 myself,master - 0 0 1 connected 0-99 100 [5->-b]\n",
  );
  const summary = shards.map(({ primary, replicas, slots }) => [primary.state, replicas[0]?.address, slots.join(" ")]);
  assert.deepEqual(summary, [
    ["connected", "127.0.0.1:3", "0,99 100,100"],
    ["fail", undefined, "101,16383"],
  ]);
});
