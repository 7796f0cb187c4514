// Documents and queries that every contender gets alike. The words of a text follow Zipf's law.
import { Random } from "../../test/support/random.ts";

export interface Product {
  id: string;
  title: string;
  body: string;
  category: string;
  price: number;
}

/** All its parts must hold. */
export interface Question {
  words?: string[];
  prefix?: string;
  category?: string;
  price?: [min: number, max: number];
}

const WORD_COUNT = 50_000;
const QUESTION_COUNT = 200;
const MAX_PRICE = 100_000;
const SYLLABLES = [..."bdfgklmnprstvz"].flatMap((consonant) => [..."aeiou"].map((vowel) => consonant + vowel));

/** All words have three syllables, so none begins another. */
function wordOf(rank: number): string {
  const code = (rank * 7919) % SYLLABLES.length ** 3;
  return [1, SYLLABLES.length, SYLLABLES.length ** 2]
    .map((unit) => SYLLABLES[Math.floor(code / unit) % SYLLABLES.length])
    .join("");
}

export function* products(count: number): Generator<Product> {
  const random = new Random(1);
  const words = Array.from({ length: WORD_COUNT }, (_, rank) => wordOf(rank));
  const text = (length: number): string =>
    random.many(length, length, () => words[Math.floor(WORD_COUNT ** random.float())]).join(" ");
  for (let at = 0; at < count; at++) {
    const category = `c${random.int(100, 199)}`;
    yield { id: `p:${at}`, title: text(4), body: text(16), category, price: random.int(0, MAX_PRICE) };
  }
}

const random = new Random(2);
const word = (fromRank: number, toRank: number): string => wordOf(random.int(fromRank, toRank));
const category = (): string => `c${random.int(100, 199)}`;
function price(share: number): [number, number] {
  const min = random.int(0, MAX_PRICE * (1 - share));
  return [min, min + MAX_PRICE * share];
}

const KINDS: Record<string, () => Question> = {
  "a word of 0.1%": () => ({ words: [word(1000, 3000)] }),
  "a word of 5%": () => ({ words: [word(25, 50)] }),
  "two words": () => ({ words: [word(10, 50), word(51, 200)] }),
  "a prefix": () => ({ prefix: word(100, 5000).slice(0, 4) }),
  "a tag of 1%": () => ({ category: category() }),
  "a range of 1%": () => ({ price: price(0.01) }),
  "a word, a tag and a range": () => ({ words: [word(10, 50)], category: category(), price: price(0.5) }),
};

export const QUESTIONS = Object.entries(KINDS).map(([kind, make]): [string, Question[]] => [
  kind,
  Array.from({ length: QUESTION_COUNT }, make),
]);

export const SCHEMA = "title TEXT NOSTEM body TEXT NOSTEM category TAG price NUMERIC".split(" ");

export function fieldsOf({ title, body, category, price }: Product): (string | number)[] {
  return ["title", title, "body", body, "category", category, "price", price];
}

/** It answers with the number of matches and the ten best documents. */
export function searchCommand({ words = [], prefix, category, price }: Question): string[] {
  const parts = [...words, prefix && `${prefix}*`, category && `@category:{${category}}`];
  const query = [...parts, price && `@price:[${price.join(" ")}]`].filter(Boolean).join(" ");
  return ["FT.SEARCH", "products", query, "VERBATIM"];
}
