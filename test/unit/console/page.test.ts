import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { asWord, toBytes, toText } from "../../../src/client/text.ts";
import { splitCommand, splitLines } from "../../../src/client/words.ts";
import { parseClusterNodes } from "../../../src/console/cluster-nodes.ts";
import { formatDuration, startOf } from "../../../src/console/page/display.ts";
import { bytesOfDraft, draftOf, indentJson, modesOf } from "../../../src/console/page/draft.ts";
import { LIST, readPage } from "../../../src/console/page/keys/collections.ts";
import { childrenOf, isContainer, isObject, rootOf } from "../../../src/console/page/keys/json-document.ts";
import { MemoryUse } from "../../../src/console/page/memory-use.ts";
import { Folder } from "../../../src/console/page/prefix-tree.ts";
import { withSample } from "../../../src/console/page/samples.ts";
import { clusterLayout } from "../../../src/console/page/topology.ts";

const check = (arbitrary, holds) =>
  fc.assert(
    fc.property(arbitrary, (value) => void holds(value)),
    { seed: 1, numRuns: 300 },
  );
const anyText = fc.string({ unit: "binary" });
const pieces = fc.oneof(
  fc.uint8Array({ maxLength: 4 }).map((bytes) => String.fromCharCode(...bytes)),
  fc.string({ unit: "binary", maxLength: 3 }).map(toBytes),
  fc.constantFrom("\\", '"', "'", " ", "\r\n", "\n", "\\x41", "\ufeff", "\u009b", "\u202e").map(toBytes),
);
const anyBytes = fc.array(pieces).map((parts) => parts.join(""));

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

test("any valid JSON opens as JSON, and keeps its line ends", () => {
  check(anyText, (text) => {
    const json = (n) => toBytes(JSON.stringify({ text, n }, null, 2).replaceAll("\n", "\r\n"));
    const draft = draftOf(json(1));
    assert.equal(draft.mode, "JSON");
    assert.equal(bytesOfDraft({ ...draft, text: draft.text.replace(/1\n}$/, "2\n}") }), json(2));
  });
  assert.deepEqual(modesOf('["\xff"]'), ["Escaped"]);
});

test("the tree of a JSON document has all of it", () => {
  const rebuilt = (node) => {
    if (!isContainer(node)) return JSON.parse(toText(node.text));
    const children = childrenOf(node);
    return isObject(node)
      ? Object.fromEntries(children.map((child) => [toText(child.name), rebuilt(child)]))
      : children.map(rebuilt);
  };
  check(fc.json({ stringUnit: "binary" }), (json) =>
    assert.equal(JSON.stringify(rebuilt(rootOf(toBytes(json)))), JSON.stringify(JSON.parse(json))),
  );
});

test("a search reads fewer rows at a time where they are large", async () => {
  const stepsFor = async (value) => {
    const counts = [];
    const read = async (_, count) => {
      const rows = Array.from({ length: count }, (_, i) => [String(i), value]);
      return { rows, next: counts.push(count) < 3 ? "more" : undefined };
    };
    await readPage({ ...LIST, read }, { db: 0, key: "k" }, { text: "absent" }, new AbortController().signal);
    return counts;
  };
  assert.deepEqual(await stepsFor("small"), [100, 1000, 1000]);
  assert.deepEqual(await stepsFor("x".repeat(2 ** 20)), [100, 4, 4]);
});

test("a preview ends between characters", () => {
  check(fc.tuple(anyText, fc.nat(20)), ([text, length]) => {
    const start = startOf(toBytes(text), length);
    assert.ok(text.startsWith(toText(start)));
    assert.ok(start.length > Math.min(length, toBytes(text).length) - 4);
  });
});

test("a duration has its two largest units", () => {
  assert.deepEqual([0, 59, 60, 899, 3601, 5000, 200_000].map(formatDuration), [
    "0 s",
    "59 s",
    "1 min",
    "14 min 59 s",
    "1 h",
    "1 h 23 min",
    "2 d 7 h",
  ]);
});

test("pasted text is cut at the line ends outside quotes", () => {
  const commands = fc.array(fc.array(anyBytes, { minLength: 1 }));
  check(fc.tuple(commands, fc.constantFrom("\n", "\r\n", "\r", " \n\n ")), ([all, end]) => {
    const lines = splitLines(all.map((words) => words.map(asWord).join(" ")).join(end));
    assert.deepEqual(
      lines.map((line) => splitCommand(toBytes(line))),
      all,
    );
  });
  assert.deepEqual(splitLines('SET a "1\n2"\nGET a'), ['SET a "1\n2"', "GET a"]);
});

test("the parts of a prefix add up to its memory, also past the limit on prefixes", () => {
  const use = new MemoryUse();
  for (let i = 1; i <= 5000; i++) use.add({ key: `user:${i}:name`, type: "string", size: i });
  const { parts, rest, largest } = use.root.children.get("user:");
  assert.equal(parts.length, 200 + 25);
  assert.deepEqual(rest, { count: 4775, sizeBytes: (4975 * 4976) / 2 - (200 * 201) / 2 });
  assert.equal(largest[0].key, "user:5000:name");
});

test("a chart has a gap for an outage, a restart and a time without samples", () => {
  const at = (atSeconds, count, run_id = "a") => ({ atSeconds, info: { run_id, total_commands_processed: count } });
  const samples = [
    at(1, 0),
    at(2, 5),
    { atSeconds: 3, error: "down" },
    at(4, 9),
    at(5, 10),
    at(6, 50, "b"),
    at(60, 90, "b"),
  ];
  const history = samples.reduce(withSample, []);
  assert.deepEqual(
    history.map(({ requestsPerSecond = "gap" }) => requestsPerSecond),
    ["gap", 5, "gap", "gap", 1, "gap", "gap", "gap"],
  );
  assert.equal(history.at(-2).info, undefined);
});

test("only a primary with slots is a shard, and they come in slot order", () => {
  const nodes = parseClusterNodes(
    "b 127.0.0.1:2@12 master,fail - 0 0 2 disconnected 101-16000\n" +
      "c 127.0.0.1:3@13,host slave a 0 0 1 connected\n" +
      "d 127.0.0.1:4@14 master,fail - 0 0 1 disconnected\n" +
      "e 127.0.0.1:5@15 slave - 0 0 1 connected\n" +
      "a 127.0.0.1:1@11 myself,master - 0 0 1 connected 0-99 100 [5->-b]\n",
  );
  const { shards, spares, strays, unservedSlots } = clusterLayout({ nodes, isUp: false, homeAddress: "" });
  assert.deepEqual(
    shards.map(({ primary, replicas, slots }) => [primary.state, replicas[0]?.address, slots.join(" ")]),
    [
      ["connected", "127.0.0.1:3", "0,99 100,100"],
      ["fail", undefined, "101,16000"],
    ],
  );
  assert.deepEqual(
    [spares[0].primary.address, strays[0].address, unservedSlots],
    ["127.0.0.1:4", "127.0.0.1:5", 16283],
  );
});
