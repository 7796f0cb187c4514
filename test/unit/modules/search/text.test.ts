import assert from "node:assert/strict";
import { test } from "node:test";
import { utf8, withIndex } from "./support.ts";

function withTexts(definition: string, texts: Record<string, string>) {
  const index = withIndex(definition);
  for (const [key, text] of Object.entries(texts)) index.server.call("HSET", key, "t", utf8(text));
  return index;
}

test("BM25 scores follow the formula, and are explained", () => {
  const { search } = withTexts("SCHEMA t TEXT NOSTEM", { a: "fox dog", b: "fox fox cat owl", c: "cat owl elk" });
  const idf = Math.log(1 + (3 - 2 + 0.5) / (2 + 0.5));
  const bm25 = (frequency: number, length: number) => (idf * frequency * 2.2) / (frequency + 1.2 * (0.25 + length / 4));
  const [total, best, bestScore, next, nextScore] = search("fox", "WITHSCORES", "NOCONTENT");
  assert.deepEqual([total, best, next], [2, "b", "a"]);
  assert.ok(Math.abs(bestScore - bm25(2, 4)) < 1e-6 && Math.abs(nextScore - bm25(1, 2)) < 1e-6);
  const [, , [, [summary]]] = search("fox", "WITHSCORES", "EXPLAINSCORE", "NOCONTENT");
  assert.equal(summary, `Final BM25 : words BM25 ${bm25(2, 4).toFixed(2)} * document score 1.00`);
});

test("a page by score is the same slice of the whole order, with ties in the order of writing", () => {
  const { server, search, find } = withIndex("SCHEMA t TEXT");
  for (let at = 0; at < 300; at++) server.call("HSET", at, "t", "fox ".repeat(1 + ((at * 7) % 11)));
  const all = find("fox");
  assert.deepEqual(search("fox", "NOCONTENT", "LIMIT", 25, 5), [300, ...all.slice(25, 30)]);
  assert.deepEqual(all.slice(0, 2), ["3", "14"]);
});

test("a word finds its other forms, synonyms and sounds, unless the query is verbatim", () => {
  const { server, find } = withTexts("SCHEMA t TEXT PHONETIC dm:en", { a: "Hunting", b: "Philip", c: "huge" });
  server.call("FT.SYNUPDATE", "idx", "size", "big", "huge");
  for (const [word, key] of Object.entries({ hunted: "a", filip: "b", big: "c" })) {
    assert.deepEqual([find(word), find(word, "VERBATIM")], [[key], []], word);
  }
  assert.deepEqual(find("*hunt"), [], "a pattern does not see stems");
  assert.deepEqual(withTexts("LANGUAGE german SCHEMA t TEXT", { a: "HÄUSER" }).find("haus"), ["a"]);
});

test("highlights and summaries mark the words that matched", () => {
  const filler = "one two three four five six seven eight nine ten";
  const { search } = withTexts("SCHEMA t TEXT", { a: `Foxes ran ${filler} ${filler} past a fox` });
  const textOf = (...options) => search("fox", ...options)[2][1];
  assert.equal(textOf("HIGHLIGHT", "TAGS", "[", "]"), `[Foxes] ran ${filler} ${filler} past a [fox]`);
  assert.match(
    textOf("SUMMARIZE", "LEN", 4, "HIGHLIGHT"),
    /^<b>Foxes<\/b> ran.{0,12}\.\.\. .{0,12}<b>fox<\/b>\.\.\. $/,
  );
});

test("Chinese is cut into words, which keep their places after a line break", () => {
  const { search } = withTexts("LANGUAGE chinese SCHEMA t TEXT", { a: "\n我们喜欢Redis数据" });
  assert.equal(search("redis", "HIGHLIGHT")[2][1], utf8("\n我们喜欢<b>Redis</b>数据"));
  assert.equal(search(utf8("喜欢"), "HIGHLIGHT")[2][1], utf8("\n我们<b>喜欢</b>Redis数据"));
});

test("a minus and a field reach further in dialect 1", () => {
  const { server } = withIndex("SCHEMA t TEXT u TEXT");
  const explain = (query: string, dialect: number) =>
    server.call("FT.EXPLAIN", "idx", query, "VERBATIM", "DIALECT", dialect).replace(/\s+/g, " ");
  assert.equal(explain("-fox dog", 1), "NOT{ INTERSECT { fox dog } } ");
  assert.equal(explain("-fox dog", 2), "INTERSECT { NOT{ fox } dog } ");
  assert.equal(explain("@t:fox dog", 1), "@t:INTERSECT { @t:fox @t:dog } ");
  assert.equal(explain("@t:fox dog", 2), "INTERSECT { @t:fox dog } ");
});

test("spell-check suggests words of the index and of dictionaries", () => {
  const { server } = withTexts("SCHEMA t TEXT", { a: "whale", b: "whale while" });
  const check = (...options) => server.call("FT.SPELLCHECK", "idx", "whle whale", ...options);
  const suggestions = (...options) => check(...options)[0][2].map((pair) => pair.join(" "));
  assert.deepEqual(suggestions(), ["1 whale", "0.5 while"]);
  server.call("FT.DICTADD", "more", "whole");
  assert.deepEqual(suggestions("TERMS", "INCLUDE", "more"), ["1 whale", "0.5 while", "0 whole"]);
  server.call("FT.DICTADD", "slang", "whle");
  assert.deepEqual(check("TERMS", "EXCLUDE", "slang"), []);
});

test("suggestions are found by a prefix in any case, or by one that is nearly right, and survive a dump", () => {
  const { server } = withIndex("SCHEMA t TEXT");
  server.call("FT.SUGADD", "s", "Treasure Island", 1, "PAYLOAD", "1883");
  server.call("FT.SUGADD", "s", "Tree of Smoke", 5);
  server.call("RESTORE", "copy", 0, server.call("DUMP", "s"));
  const get = (...words) => server.call("FT.SUGGET", "copy", ...words);
  assert.deepEqual(get("tre", "WITHPAYLOADS"), ["Tree of Smoke", null, "Treasure Island", "1883"]);
  assert.deepEqual([get("tresu"), get("tresu", "FUZZY")], [[], ["Treasure Island"]]);
  assert.deepEqual([server.call("FT.SUGDEL", "copy", "Tree of Smoke"), server.call("FT.SUGLEN", "copy")], [1, 1]);
});
