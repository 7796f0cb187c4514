import assert from "node:assert/strict";
import { test } from "node:test";
import { ManualEngine } from "../../../support/manual-engine.ts";
import { Peer } from "../../engine/messaging/peer.ts";

function setUp(...commands: string[]) {
  const manual = new ManualEngine();
  const [a, b, c] = [new Peer(manual), new Peer(manual), new Peer(manual)];
  a.run(...commands);
  return { manual, a, b, c };
}

const THREE_ENTRIES = ["XADD s 1 f v", "XADD s 2 f v", "XADD s 3 f v"];
/** Group g has 1-0 to 3-0 pending, and group h has 1-0 and has not read the others. */
const TWO_GROUPS = [
  ...THREE_ENTRIES,
  "XGROUP CREATE s g 0",
  "XGROUP CREATE s h 0",
  "XREADGROUP GROUP g c STREAMS s >",
  "XREADGROUP GROUP h c COUNT 1 STREAMS s >",
];

test("automatic IDs rise even when the clock goes back, and carry into the milliseconds", () => {
  const { manual, a } = setUp();
  const { nowMs } = manual;
  assert.equal(a.run("XADD s * f v", "XADD s * f v"), `${nowMs}-0 ${nowMs}-1`);
  manual.nowMs -= 50;
  assert.equal(a.run("XADD s * f v"), `${nowMs}-2`);
  assert.match(a.run("XADD s 18446744073709551616 f v"), /Invalid stream ID/);
  a.run("XSETID s 18446744073709551614-18446744073709551615");
  assert.equal(a.run("XADD s * f v"), "18446744073709551615-0");
});

test("XREAD + gives the newest entry that still exists", () => {
  const { a } = setUp(...THREE_ENTRIES, "XDEL s 3");
  assert.equal(a.run("XREAD STREAMS s absent + +"), "*1 *2 s *1 *2 2-0 *2 f v");
});

test("blocked readers get what is added after them, and a group's readers take turns", () => {
  const { manual, a, b, c } = setUp(...THREE_ENTRIES, "XGROUP CREATE s g $");
  b.run("XREAD BLOCK 0 STREAMS other s $ $");
  a.run("XDEL s 1", "XADD s 4 f v");
  assert.equal(b.read(), "*1 *2 s *1 *2 4-0 *2 f v");
  a.run("XGROUP SETID s g $");
  b.run("XREADGROUP GROUP g b BLOCK 0 STREAMS s >");
  c.run("XREADGROUP GROUP g c BLOCK 100 STREAMS s >");
  a.run("XADD s 5 f v");
  assert.deepEqual([b.read(), c.read()], ["*1 *2 s *1 *2 5-0 *2 f v", ""]);
  manual.advance(100);
  assert.equal(c.read(), "*-1");
});

for (const [command, error] of [
  ["DEL s", "NOGROUP"],
  ["XGROUP DESTROY s g", "NOGROUP"],
  ["FLUSHALL", "NOGROUP"],
  ["SET s v", "WRONGTYPE"],
]) {
  test(`${command} ends a blocked XREADGROUP with ${error}`, () => {
    const { a, b } = setUp("XGROUP CREATE s g $ MKSTREAM");
    b.run("XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
    a.run(command);
    assert.match(b.read(), new RegExp(`^-${error}`));
  });
}

test("XDELEX keeps, deletes or respects the groups' references", () => {
  const { a } = setUp(...TWO_GROUPS);
  assert.equal(a.run("XDELEX s ACKED IDS 2 1 2", "XDELEX absent IDS 1 1"), "*2 :2 :2 *1 :-1");
  assert.equal(a.run("XDELEX s IDS 2 3 3", "XACK s g 3"), "*2 :1 :-1 :1");
  assert.equal(a.run("XDELEX s IDS 1 1 DELREF", "XACK s g 1", "XACK s h 1"), "*1 :1 :0 :0");
  for (const bad of ["IDS 2 2 x", "IDS 0 2", "IDS 2 2", "IDS 1 2 2", "ACKED DELREF IDS 1 2"])
    assert.match(a.run(`XDELEX s ${bad}`), /^-ERR/);
  assert.equal(a.run("XLEN s"), ":1");
});

test("XACKDEL ACKED deletes once the last group has acknowledged", () => {
  const { a } = setUp(...TWO_GROUPS);
  assert.equal(a.run("XACKDEL s g ACKED IDS 3 1 1 9", "XLEN s"), "*3 :2 :-1 :-1 :3");
  assert.equal(a.run("XACKDEL s h ACKED IDS 2 1 2", "XLEN s"), "*2 :1 :-1 :2");
  assert.equal(a.run("XACKDEL s g IDS 1 2", "XACKDEL s nosuch IDS 1 3", "XLEN s"), "*1 :1 *1 :-1 :1");
});

test("what is propagated replays to the same stream, whatever the clock and the node size", () => {
  const { manual, a } = setUp("CONFIG SET stream-node-max-entries 3");
  let propagated = "";
  manual.engine.keyspace.propagation.subscribe({
    write: (block, length) => (propagated += block.bytes.toString("latin1", 0, length)),
  });
  a.run(...TWO_GROUPS, ...Array(9).fill("XADD s * f v"), "XREADGROUP GROUP g d COUNT 6 STREAMS s >");
  manual.advance(10);
  a.run("XREADGROUP GROUP g d COUNT 2 STREAMS s 0", "XACKDEL s g DELREF IDS 1 1", "XDELEX s IDS 1 2");
  a.run(
    "XAUTOCLAIM s g e 5 0 COUNT 3",
    "XADD s MAXLEN ~ 9 * f v",
    "XTRIM s MAXLEN ~ 6",
    "XREADGROUP GROUP h n NOACK STREAMS s >",
  );
  const replica = new ManualEngine();
  replica.nowMs = manual.nowMs + 1000;
  assert.doesNotMatch(replica.send(propagated), /^-/m);
  const describe = (engine: ManualEngine) =>
    new Peer(engine).run("XINFO STREAM s FULL COUNT 0").replace(/(radix-tree-\w+|\w+-time) :-?\d+/g, "");
  assert.equal(describe(replica), describe(manual));
});
