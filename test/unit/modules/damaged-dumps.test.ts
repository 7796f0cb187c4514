// Dumps and chunks of time series and sketches, with fields changed at random under a right checksum.
// SEED and RUNS (for each sample) choose another run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Bytes } from "../../../src/memory/bytes.ts";
import { payloadOf as wholePayload } from "../../../src/persistence/commands/dump.ts";
import { changed, damaged } from "../../support/damage.ts";
import { Random } from "../../support/random.ts";
import { range, Server } from "../../support/recording-engine.ts";
import { bodyOf, KINDS, payloadOf } from "./sketch/support.ts";

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 150);

const words = (line) => line.split(" ");
const numbers = (count) => range(count, (index) => (index * index) % 1009);
const readings = (fromMs, count) => range(count, (at) => ["k", fromMs + at * 9 + (at % 4), (at * at) % 23]).flat();

const SERIES_USES = [
  ...[
    "TS.INFO k DEBUG",
    "TS.RANGE k - +",
    "TS.REVRANGE k - + COUNT 50 AGGREGATION twa,last,std.s 40 EMPTY",
    "TS.MRANGE - + WITHLABELS FILTER a=b",
    "TS.GET twa LATEST",
    "TS.ADD k 1050 nan ON_DUPLICATE LAST",
    "TS.DEL k 1100 1150",
    "TS.INCRBY k 1 TIMESTAMP 5000",
    "TS.RANGE twa - + LATEST",
  ].map(words),
  ["TS.MADD", ...readings(1003, 25), ...readings(6000, 25)],
];
const RULES = ["twa", "avg", "first", "var.p", "max"];

const series = (options) => ({
  setup: [
    words(`TS.CREATE k ${options} LABELS a b`),
    ...RULES.flatMap((rule) => [`TS.CREATE ${rule}`, `TS.CREATERULE k ${rule} AGGREGATION ${rule} 50 3`].map(words)),
    ["TS.MADD", ...readings(1000, 40)],
  ],
  uses: SERIES_USES,
});

function sketch(type, ...lines) {
  const { create, change, read } = KINDS[type];
  return {
    setup: [create("k", 0.02), change("k", numbers(40))],
    uses: [read("k"), change("k", numbers(90)), ...lines.map(words), read("k")],
  };
}

const SAMPLES = {
  "a compressed series": series("CHUNK_SIZE 48 IGNORE 1 0.5"),
  "an uncompressed series": series("CHUNK_SIZE 256 ENCODING UNCOMPRESSED RETENTION 9000"),
  "a Bloom filter": { ...sketch("MBbloom--", "BF.INFO k", "BF.DEBUG k"), prefix: "BF" },
  "a cuckoo filter": {
    ...sketch("MBbloomCF", "CF.INFO k", "CF.DEL k 4", "CF.COUNT k 9", "CF.COMPACT k"),
    prefix: "CF",
  },
  "a Count-Min sketch": sketch("CMSk-TYPE", "CMS.INFO k", "CMS.MERGE k 2 k k WEIGHTS 3 -1"),
  "a Top-K sketch": sketch("TopK-TYPE", "TOPK.INFO k", "TOPK.INCRBY k long-item 900", "TOPK.COUNT k 4"),
  "a t-digest": sketch("TDIS-TYPE", "TDIGEST.MERGE k 1 k", "TDIGEST.TRIMMED_MEAN k 0.1 0.9", "TDIGEST.BYRANK k 7"),
};

/** What MIGRATE and an RDB file hold. Unlike DUMP's payload, it has a series' rules. */
function wholeBody({ engine }) {
  const { keyspace } = engine;
  const body = bodyOf(String(wholePayload(engine, keyspace.databases[0].find(Bytes.from("k")))));
  keyspace.entries.settle(0, undefined);
  return body;
}

function serverWith(setup) {
  const server = new Server();
  server.call("CONFIG", "SET", "rdbcompression", "no", "maxmemory", "20mb");
  for (const command of setup) assert.doesNotMatch(server.raw(...command), /^-/);
  return server;
}

function assertUsable(server, uses, label) {
  for (const commands of [[], uses]) {
    for (const command of commands)
      assert.doesNotMatch(server.raw(...command), /internal error/, `${label}: ${command}`);
    assert.equal(server.call("RESTORE", "again", 0, payloadOf(wholeBody(server)), "REPLACE"), "OK", label);
  }
  server.propagated = "";
  server.events = [];
}

for (const [name, { setup, uses, prefix }] of Object.entries(SAMPLES)) {
  test(`a damaged dump of ${name} is refused whole, or works and can be saved and loaded`, (t) => {
    const random = new Random(SEED);
    const server = serverWith(setup);
    const body = wholeBody(server);
    let acceptedCount = 0;
    for (let round = 0; round < RUNS; round++) {
      server.call("DEL", "k");
      const reply = server.call("RESTORE", "k", 0, payloadOf(damaged(random, body)));
      if (reply === "OK") {
        assertUsable(server, uses, `round ${round}`);
        acceptedCount++;
      } else {
        assert.match(reply.message, /^ERR Bad data format/, `round ${round}`);
        assert.equal(server.call("EXISTS", "k"), 0);
      }
    }
    t.diagnostic(`${acceptedCount} of ${RUNS} were accepted`);
    assert.ok(acceptedCount > 0 && acceptedCount < RUNS);
  });

  if (prefix === undefined) continue;
  test(`damaged chunks of ${name} are refused, or it works and can be saved and loaded`, () => {
    const random = new Random(SEED);
    const server = serverWith(setup);
    const chunks = [server.call(`${prefix}.SCANDUMP`, "k", 0)];
    while (chunks.at(-1)[0] !== 0) chunks.push(server.call(`${prefix}.SCANDUMP`, "k", chunks.at(-1)[0]));
    for (let round = 0; round < RUNS; round++) {
      server.call("DEL", "k");
      for (const [iterator, data] of chunks.slice(0, -1)) {
        const place = random.chance(0.1) ? changed(random, BigInt(iterator)) : iterator;
        const reply = server.raw(`${prefix}.LOADCHUNK`, "k", String(place), changed(random, data));
        assert.doesNotMatch(reply, /internal error/, `round ${round}`);
      }
      if (server.call("EXISTS", "k") === 1) assertUsable(server, uses, `round ${round}`);
    }
  });
}
