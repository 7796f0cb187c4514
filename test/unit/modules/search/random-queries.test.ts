import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { distance } from "fastest-levenshtein";
import { metresBetween } from "../../../../src/types/geo/sphere.ts";
import { withIndex } from "./support.ts";

const WORDS = ["ab", "abc", "abcd", "abd", "bcd", "cd", "cab", "dab", "zzz", "zab", "xy", "xyz"];
const TAGS = ["red", "green", "grey", "dark red"];
const TEXT_FIELDS = ["title", "body"];

const word = fc.constantFrom(...WORDS);
const number = fc.integer({ min: -20, max: 20 });
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const document = fc.record({
  title: fc.array(word, { minLength: 1, maxLength: 3 }),
  body: fc.array(word, { maxLength: 12 }),
  tags: optional(fc.subarray(TAGS, { minLength: 1 })),
  price: optional(number),
  place: optional(fc.tuple(number, number)),
});

/** A query is its text, and a test of a document by reading it. */
const query = (text, holds) => ({ text, holds });

const inFields = (leaf) =>
  fc.tuple(optional(fc.constantFrom(...TEXT_FIELDS)), leaf).map(([field, { text, holds }]) =>
    // Positions go on from one field into the next.
    query(field ? `@${field}:(${text})` : text, (doc) => holds(field ? doc[field] : [...doc.title, ...doc.body])),
  );
const anyWord = (text, fits) => query(text, (words) => words.some(fits));
const placesOf = (words, wanted) => words.flatMap((each, at) => (each === wanted ? [at] : []));

const textLeaf = fc.oneof(
  word.map((wanted) => anyWord(wanted, (each) => each === wanted)),
  word.map((start) => anyWord(`${start}*`, (each) => each.startsWith(start))),
  word.map((end) => anyWord(`*${end}`, (each) => each.endsWith(end))),
  word.map((part) => anyWord(`*${part}*`, (each) => each.includes(part))),
  word.map((near) => anyWord(`%${near}%`, (each) => distance(each, near) <= 1)),
  word.map((near) => anyWord(`%%${near}%%`, (each) => distance(each, near) <= 2)),
  fc.stringMatching(/^[abd*?]{1,4}$/).map((pattern) => {
    const regex = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`);
    return anyWord(`w'${pattern}'`, (each) => regex.test(each));
  }),
  fc
    .array(word, { minLength: 2, maxLength: 3 })
    .map((phrase) =>
      query(`"${phrase.join(" ")}"`, (words) => ` ${words.join(" ")} `.includes(` ${phrase.join(" ")} `)),
    ),
  fc
    .tuple(fc.shuffledSubarray(WORDS, { minLength: 2, maxLength: 2 }), fc.nat(3), fc.boolean())
    .map(([[a, b], slop, inOrder]) =>
      query(`(${a} ${b})=>{$slop: ${slop}; $inorder: ${inOrder}}`, (words) =>
        placesOf(words, a).some((from) =>
          placesOf(words, b).some((to) => Math.abs(to - from) - 1 <= slop && (to > from || !inOrder)),
        ),
      ),
    ),
);

const leaf = fc.oneof(
  { weight: 4, arbitrary: inFields(textLeaf) },
  fc
    .subarray(TAGS, { minLength: 1 })
    .map((tags) => query(`@tags:{${tags.join("|")}}`, (doc) => tags.some((tag) => doc.tags?.includes(tag)))),
  fc.constant(query("@tags:{gre*}", (doc) => doc.tags?.some((tag) => tag.startsWith("gre")))),
  fc.constant(query("ismissing(@price)", (doc) => doc.price === undefined)),
  fc
    .tuple(number, fc.nat(25), fc.boolean())
    .map(([min, width, isOpen]) =>
      query(
        `@price:[${isOpen ? "(" : ""}${min} ${min + width}]`,
        ({ price }) => price <= min + width && (isOpen ? price > min : price >= min),
      ),
    ),
  number.map((value) => query(`@price != ${value}`, ({ price }) => price !== value)),
  fc
    .tuple(number, number, fc.constantFrom(50, 777, 2345))
    .map(([x, y, km]) =>
      query(
        `@place:[${x} ${y} ${km} km]`,
        ({ place }) => place && metresBetween(x, y, place[0], place[1]) <= km * 1000,
      ),
    ),
);

const { tree } = fc.letrec((tie) => {
  const joined = (glue, method) =>
    fc
      .array(tie("tree"), { minLength: 2, maxLength: glue === "|" ? 10 : 3 })
      .map((parts) =>
        query(parts.map(({ text }) => `(${text})`).join(glue), (doc) => parts[method](({ holds }) => holds(doc))),
      );
  return {
    tree: fc.oneof(
      { maxDepth: 3 },
      leaf,
      joined(" ", "every"),
      joined("|", "some"),
      tie("tree").map(({ text, holds }) => query(`-(${text})`, (doc) => !holds(doc))),
      fc.tuple(leaf, leaf).map(([needed, wished]) => query(`(${needed.text}) ~(${wished.text})`, needed.holds)),
    ),
  };
});

function store(server, key, { title, body, tags, price, place }) {
  const fields = { title: title.join(" "), body: body.join(", "), tags: tags?.join(", "), price, place: place?.join() };
  server.call("DEL", key);
  server.call("HSET", key, ...Object.entries(fields).flatMap((pair) => (pair[1] === undefined ? [] : pair)));
}

test("random queries find what a scan finds, while documents come, change, expire and go", () => {
  const { server, find, search } = withIndex(
    "SCHEMA title TEXT NOSTEM WEIGHT 3 body TEXT NOSTEM tags TAG price NUMERIC INDEXMISSING place GEO",
  );
  const model = new Map();
  const documents = fc.sample(document, { numRuns: 5000, seed: 1 });
  for (let round = 0; round < 5; round++) {
    for (const [step, slot] of fc.sample(fc.noBias(fc.nat(700)), { numRuns: 1000, seed: round }).entries()) {
      const key = `doc:${slot}`;
      model.set(key, documents[round * 1000 + step]);
      store(server, key, model.get(key));
      if (step % 10 === 0) server.call("DEL", key);
      if (step % 10 === 1) server.call("PEXPIRE", key, 5);
      if (step % 10 < 2) model.delete(key);
    }
    server.nowMs += 10;
    const check = fc.property(tree, ({ text, holds }) => {
      const expected = [...model].filter(([, doc]) => holds(doc));
      assert.deepEqual(find(text).sort(), expected.map(([key]) => key).sort(), text);
      const prices = expected.map(([, doc]) => doc.price).filter((price) => price !== undefined);
      const [total, ...rows] = search(text, "SORTBY", "price", "DESC", "RETURN", 1, "price", "LIMIT", 2, 5);
      const page = rows.filter(Array.isArray).flatMap((fields) => fields.slice(1).map(Number));
      assert.deepEqual([total, page], [expected.length, prices.sort((a, b) => b - a).slice(2, 7)], text);
    });
    fc.assert(check, { numRuns: 80, seed: round });
  }
});

test("any text is a query or gets an error, in every dialect", () => {
  const { server } = withIndex("SCHEMA t TEXT g TAG n NUMERIC INDEXMISSING p GEO s GEOSHAPE");
  server.call("HSET", "k", "t", "ab cd", "g", "ab", "n", 1, "p", "1,1", "s", "POINT(1 1)");
  const pieces = ` @t: @g: @n: @p: @s: @x: ab the 1 -1 inf km $v ( ) { } [ ] | - ~ * % " ' w' \\ => : ; != ismissing WITHIN KNN $weight`;
  const text = fc.array(fc.constantFrom(" ", ...pieces.split(" ")), { maxLength: 12 }).map((parts) => parts.join(""));
  const check = fc.property(text, fc.integer({ min: 1, max: 4 }), (written, dialect) => {
    const reply = server.raw("FT.SEARCH", "idx", written, "PARAMS", 2, "v", "1", "DIALECT", dialect);
    assert.doesNotMatch(reply, /internal error/);
  });
  fc.assert(check, { numRuns: 3000, seed: 1 });
});
