import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { decode, Framer, MalformedPacket } from "../../../src/cluster/bus/decode.ts";
import { encode } from "../../../src/cluster/bus/encode.ts";
import { type Body, HEADER_BYTES, isHeartbeat } from "../../../src/cluster/bus/message.ts";
import { NodeFlag } from "../../../src/cluster/state/node.ts";
import { describeNodes, NodesFileError, parseNodes } from "../../../src/cluster/state/nodes-file.ts";
import { SlotSet } from "../../../src/cluster/state/slot-set.ts";

const RUNS = { seed: 1, numRuns: 150 };

const record = (fields) => fc.record(fields, { noNullPrototype: true });
const id = fc.stringMatching(/^[0-9a-f]{40}$/);
const u16 = fc.nat(65535);
const epoch = fc.bigInt(0n, 2n ** 64n - 1n);
const bytes = fc.uint8Array().map((each) => Buffer.from(each));
const name = fc.stringMatching(/^[a-z0-9.-]{0,20}$/);
const address = record({ ip: fc.constantFrom("", "10.0.0.1", "::1"), tcpPort: u16, tlsPort: u16, busPort: u16 });
const slots = fc.array(fc.nat(16383)).map((list) => {
  const set = new SlotSet();
  for (const slot of list) set.add(slot);
  return set;
});
const header = record({
  senderId: id,
  address,
  nodeFlags: u16,
  primaryId: fc.constantFrom(undefined, "z".repeat(40)),
  currentEpoch: epoch,
  configEpoch: epoch,
  replicationOffset: fc.maxSafeNat(),
  slots,
  isMerzdb: fc.boolean(),
  isClusterUp: fc.boolean(),
  messageFlags: fc.integer({ min: 4, max: 7 }),
});
const body = fc.oneof(
  record({
    type: fc.constantFrom("ping", "pong", "meet"),
    gossip: fc.array(record({ id, address, flags: u16, pingSentSeconds: fc.nat(), pongReceivedSeconds: fc.nat() })),
    hostname: name,
    humanName: name,
    shardId: fc.option(id, { nil: undefined }),
    secret: fc.option(id, { nil: undefined }),
    forgotten: fc.array(record({ id, seconds: fc.nat() }), { maxLength: 2 }),
  }),
  record({ type: fc.constant("update"), id, configEpoch: epoch, slots }),
  record({ type: fc.constant("fail"), id }),
  record({ type: fc.constantFrom("publish", "publishshard"), channel: bytes, message: bytes }),
  record({ type: fc.constantFrom("auth-req", "auth-ack", "mfstart") }),
);
const message = record({ header, body }) as fc.Arbitrary<{ header; body: Body }>;

test("messages survive encoding, however the stream is cut", () => {
  const property = fc.property(
    fc.array(message, { maxLength: 3 }),
    fc.boolean(),
    fc.constantFrom(3, 700, 2256, 1e5),
    (sent, isTls, step) => {
      const packets = sent.map((each) => encode(each.header, each.body, isTls));
      for (const [index, { length }] of packets.entries())
        assert.ok(!isHeartbeat(sent[index].body) || length % 8 === 0);
      const stream = Buffer.concat(packets);
      const framer = new Framer();
      const received = [];
      for (let at = 0; at < stream.length; at += step) {
        for (const packet of framer.split(stream.subarray(at, at + step))) received.push(decode(packet, isTls));
      }
      assert.deepEqual(received, sent);
    },
  );
  fc.assert(property, RUNS);
});

test("a damaged packet is read or refused as malformed, and one of the wrong length is always refused", () => {
  const place = fc.oneof(fc.nat(80), fc.integer({ min: 2128, max: 2500 }));
  const property = fc.property(message, fc.array(fc.tuple(place, fc.nat(255))), (sent, damage) => {
    const packet = encode(sent.header, sent.body, false);
    assert.throws(() => decode(packet.subarray(0, -1), false), MalformedPacket);
    assert.throws(() => decode(Buffer.concat([packet, Buffer.alloc(8)]), false), MalformedPacket);
    for (const [at, byte] of damage) packet[at] = byte;
    try {
      for (const each of new Framer().split(packet)) assert.ok(each.length >= HEADER_BYTES && decode(each, false));
    } catch (error) {
      assert.ok(error instanceof MalformedPacket, error);
    }
  });
  fc.assert(property, RUNS);
});

const [A, B, C] = ["a", "b", "c"].map((letter) => letter.repeat(40));
const FILE = `${A} 127.0.0.1:7000@17000,one.example,tls-port=8000,nodename=first,shard-id=${C} myself,master - 0 0 3 connected 0-99 101 [5->-${B}] [200-<-${B}]
${B} ::1:7001@17001,,tls-port=0,shard-id=${B} master,fail - 0 0 18446744073709551615 disconnected 200-16383
${C} :0@0,,tls-port=0,shard-id=${C} slave,noaddr,nofailover ${A} 0 0 3 disconnected
vars currentEpoch 18446744073709551615 lastVoteEpoch 2
`;

const parse = (text: string, isTls = false) => parseNodes(text, { isTls, nowMs: 1, randomId: () => C });
const rewrite = (text: string, isTls = false) =>
  describeNodes(parse(text, isTls) ?? assert.fail(), {
    isTls,
    isForFile: true,
    toUnixMs: () => 0,
    isConnected: () => false,
  });

test("nodes.conf reads back as it was written, however an editor saved it", () => {
  const variants = [FILE, `\xef\xbb\xbf${FILE}`, FILE.replaceAll("\n", " \r\n\r\n"), FILE.trim(), rewrite(FILE, true)];
  for (const text of variants) assert.equal(rewrite(text), FILE);
  assert.equal(parse(" \n"), undefined);
  const address = { ip: "10.0.0.1", tcpPort: 7000, tlsPort: 0, busPort: 17000 };
  assert.deepEqual(parse(`${A} 10.0.0.1:7000 myself,master - 0 0 0 connected`)?.myself.address, address);
});

test("a damaged nodes.conf is refused with its line", () => {
  for (const [from, to, complaint] of [
    ["0-99", "0-16384", /line 1 .* slot/],
    ["0-99 101", "0-200", /line 2 .* two owners/],
    ["master,fail", "master,tired", /line 2 .* flag/],
    ["myself,", "", /myself/],
    [`nofailover ${A}`, `nofailover ${"d".repeat(40)}`, /line 3 .* unknown node/],
    ["master,fail", "master,handshake", /line 2 .*handshake/],
    ["slave,noaddr", "master,noaddr", /line 3 .* not a replica/],
    ["200-16383", `200-16383 [7->-${A}]`, /line 2 .* another node/],
    ["[200-<-", "[5-<-", /line 1 .* twice/],
    ["lastVoteEpoch 2", "lastVoteEpoch", /line 4 .* epoch/],
  ] as const) {
    assert.throws(() => parse(FILE.replace(from, to)), complaint);
  }
  const property = fc.property(fc.nat(FILE.length), fc.nat(12), fc.string({ maxLength: 3 }), (at, cut, added) => {
    try {
      const once = rewrite(FILE.slice(0, at) + added + FILE.slice(at + cut));
      assert.equal(rewrite(once), once);
    } catch (error) {
      assert.ok(error instanceof NodesFileError, error);
    }
  });
  fc.assert(property, RUNS);
});

test("a hand-edited nodes.conf that is accepted is rewritten to one that means the same", () => {
  const ids = fc.constantFrom(A, B, C);
  const seldom = (words) =>
    fc.oneof({ arbitrary: fc.constant([]), weight: 3 }, fc.shuffledSubarray(words, { maxLength: 2 }));
  const role = fc.oneof(
    fc.constant(["master", "-"]),
    fc.tuple(fc.constant("slave"), ids),
    fc.tuple(fc.constantFrom("master", "slave", "noflags", "master,slave"), fc.oneof(fc.constant("-"), ids)),
  );
  const line = (own: string) =>
    fc
      .tuple(
        fc.constantFrom("10.0.0.1:7000@17000,", "::1:7001,host", ":0@0,"),
        fc.subarray(["tcp-port=1", "tls-port=2", "nodename=n", `shard-id=${own}`, "later"]),
        role,
        seldom(["fail?", "fail", "handshake", "noaddr", "nofailover"]),
        fc.nat(9),
        seldom(["1", "0-5", "9", `[1->-${B}]`, `[1-<-${C}]`, `[2-<-${A}]`]),
      )
      .map(([where, extras, [kind, primary], flags, version, ranges]) => {
        const allFlags = [...(own === A ? ["myself"] : []), kind, ...flags];
        return [own, [where, ...extras], allFlags, primary, 0, 0, version, "connected", ...ranges].join(" ");
      });
  const file = fc
    .tuple(line(A), line(B), line(C))
    .chain((lines) => fc.shuffledSubarray(lines, { minLength: 2 }))
    .map((lines) => lines.join("\n"));
  const meaningOf = ({ nodes, migrating, importing, currentEpoch }) => ({
    nodes: [...nodes.values()].map((node) => {
      const { id, shardId, flags, address, hostname, humanName, configEpoch, primary, slots } = node;
      const savedFlags = flags & ~NodeFlag.wantsReplicas;
      return [
        id,
        savedFlags,
        address,
        hostname,
        humanName,
        configEpoch,
        primary ? [primary.id] : shardId,
        slots.ranges(),
      ];
    }),
    openSlots: [migrating, importing].map((open) => [...open].map(([slot, { id }]) => [slot, id]).sort()),
    currentEpoch,
  });
  let accepted = 0;
  const property = fc.property(file, fc.boolean(), (text, isTls) => {
    try {
      parse(text, isTls);
    } catch (error) {
      return assert.ok(error instanceof NodesFileError, error);
    }
    accepted++;
    assert.deepEqual(meaningOf(parse(rewrite(text, isTls), isTls)), meaningOf(parse(text, isTls)));
  });
  fc.assert(property, { ...RUNS, numRuns: 4000 });
  assert.ok(accepted > 200, `only ${accepted} files were accepted`);
});
