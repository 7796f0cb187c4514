import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../../../../src/index.ts";
import { folderWith } from "../../../support/files.ts";

const SET_UP = [
  "FT.CREATE idx ON HASH PREFIX 2 a: b: LANGUAGE german SCORE 0.5 SCORE_FIELD rank PAYLOAD_FIELD extra NOFREQS STOPWORDS 1 und" +
    " SCHEMA title AS t TEXT WEIGHT 2 PHONETIC dm:en SORTABLE kept TEXT NOINDEX SORTABLE UNF g TAG SEPARATOR ; CASESENSITIVE" +
    " INDEXEMPTY n NUMERIC INDEXMISSING p GEO s GEOSHAPE FLAT",
  "FT.ALTER idx SCHEMA ADD late TEXT NOSTEM WITHSUFFIXTRIE",
  "FT.ALIASADD other idx",
  "FT.SYNUPDATE idx homes haus heim",
  "FT.DICTADD words Alpha beta",
  "FT.SUGADD cities Berlin 2 PAYLOAD de",
];

async function fill(db) {
  for (const command of SET_UP) await db.call(...command.split(" "));
  for (let at = 0; at < 600; at++) await db.call("HSET", `a:${at}`, "title", "haus und hof", "n", at);
}

async function describe(db) {
  return [
    await db.call("FT.SEARCH", "other", "heim", "LIMIT", 0, 0),
    (await db.call("FT.INFO", "idx")).slice(0, 10),
    await db.call("FT.SEARCH", "idx", "und", "LIMIT", 0, 0),
    await db.call("FT.DICTDUMP", "words"),
    await db.call("FT.SUGGET", "cities", "ber", "WITHPAYLOADS"),
  ];
}

for (const [name, config] of [
  ["an RDB file", { appendonly: "no" }],
  ["the AOF", { appendonly: "yes", save: "" }],
] as const) {
  test(`definitions come back from ${name}, and the first query sees every key`, async (t) => {
    const options = { dir: folderWith()(), config };
    const first = await open(options);
    await fill(first);
    const before = await describe(first);
    assert.deepEqual([before[0], ...before.slice(2)], [[600], [0], ["Alpha", "beta"], ["Berlin", "de"]]);
    if (config.appendonly === "no") await first.call("SAVE");
    await first.close();
    const second = await open(options);
    t.after(() => second.close());
    assert.deepEqual(await describe(second), before);
  });
}

test("a clone has indexes of its own", async (t) => {
  const db = await open();
  await fill(db);
  const clone = await db.clone();
  t.after(() => Promise.all([db.close(), clone.close()]));
  assert.deepEqual(await describe(clone), await describe(db));
  await clone.call("FT.DROPINDEX", "idx", "DD");
  assert.deepEqual(await db.call("FT.SEARCH", "other", "heim", "LIMIT", 0, 0), [600]);
});
