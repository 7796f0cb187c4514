import type { Call } from "../../../engine/call.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import type { ArgumentReader } from "../arguments.ts";
import {
  askAll,
  command,
  definingCommand,
  indexesOf,
  noteChange,
  overShards,
  readerOf,
  whenBuilt,
} from "../commands/family.ts";
import { Indexes, missingIndex } from "../indexing/indexes.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { Deadline, END } from "../iterators/iterator.ts";
import { parseQuery } from "../query/compile.ts";
import { QueryOptions } from "../query/options.ts";
import { Planner } from "../query/planner.ts";
import { type TermNode, visitNodes } from "../query/tree.ts";
import { PART_OPTION } from "../results/request.ts";
import { NO_ID } from "../storage/names.ts";
import type { Vocabulary } from "../storage/vocabulary.ts";
import { isDerived } from "../text/languages.ts";
import { NearNames, VocabularyWalk } from "../text/matching.ts";
import { wordOf } from "./dictionaries.ts";

const BAD_DISTANCE = new ReplyError("bad distance given, distance must be a natural number between 1 to 4");
const MAX_WORD_BYTES = 400;

/** For each word that is in doubt, its suggestions and how many documents have each. */
type Doubts = [word: string, counts: Map<string, number>][];

class SpellChecker {
  private readonly options: QueryOptions;
  private distance = 1;
  private readonly included: Vocabulary[] = [];
  private readonly excluded: Vocabulary[] = [];
  private readonly planner: Planner;

  constructor(
    private readonly index: SearchIndex,
    reader: ArgumentReader,
  ) {
    const { config, host } = index.engine;
    this.options = new QueryOptions(config);
    this.options.keepsStopWords = true;
    while (!reader.isDone) {
      if (reader.accept("DISTANCE")) {
        if (reader.isDone) throw new ReplyError("DISTANCE arg is given but no DISTANCE comes after");
        this.distance = reader.integer(BAD_DISTANCE, 1, 4);
      } else if (reader.accept("TERMS")) this.readDictionary(reader);
      else if (!this.options.accept(reader)) reader.text("");
    }
    this.planner = new Planner(index, this.options, new Deadline(host, this.options.timeoutMs));
  }

  /** The words of the query that no dictionary excuses. Those that the index has come without suggestions. */
  check(query: string): [word: string, counts: Map<string, number> | undefined][] {
    const { schema, statistics, words, documents } = this.index;
    const terms: TermNode[] = [];
    visitNodes(parseQuery(query, schema, this.options), (node) => node.kind === "term" && terms.push(node));
    statistics.dialects.add(this.options.dialect);
    return terms
      .filter(({ text }) => !this.excluded.some((entries) => this.near(entries, text, 0).length > 0))
      .map((term) => {
        const id = words.postings.terms.find(Bytes.from(term.text));
        const isKnown = id !== NO_ID && words.postings.isInUse(id, documents);
        return [term.text, isKnown ? undefined : this.suggestionsFor(term)];
      });
  }

  private readDictionary(reader: ArgumentReader): void {
    if (reader.remaining < 2) throw new ReplyError("TERM arg is given but no TERM params comes after");
    const list = reader.accept("INCLUDE") ? this.included : reader.accept("EXCLUDE") ? this.excluded : undefined;
    if (list === undefined) throw new ReplyError("bad format, exclude/include operation was not given");
    const name = reader.text("");
    const entries = this.index.engine.service(Indexes).dictionaries.entriesOf(name);
    if (entries === undefined) throw new ReplyError(`Dict does not exist: ${name}`);
    list.push(entries);
  }

  private suggestionsFor(term: TermNode): Map<string, number> {
    const counts = new Map<string, number>();
    const { terms } = this.index.words.postings;
    for (const word of this.near(terms, term.text, this.distance)) {
      const count = isDerived(word) ? 0 : this.countDocuments({ ...term, text: word });
      if (count > 0) counts.set(word, count);
    }
    for (const entries of this.included) {
      for (const word of this.near(entries, term.text, this.distance)) if (!counts.has(word)) counts.set(word, 0);
    }
    return counts;
  }

  private near(entries: Vocabulary, word: string, distance: number): string[] {
    const found: string[] = [];
    const walk = new VocabularyWalk(entries);
    if (word.length > MAX_WORD_BYTES) return found;
    new NearNames(Bytes.from(word), distance).find(
      walk,
      () => found.push(wordOf(entries.nameOf(walk.id))) > 0,
      this.planner.deadline,
    );
    return found;
  }

  /** Those that have the word in any field, provided that one has it in the fields that are asked for. */
  private countDocuments(term: TermNode): number {
    const iterator = this.planner.open(term);
    let doc = iterator.seek(1);
    while (doc !== END && !this.index.documents.isLive(doc)) doc = iterator.seek(doc + 1);
    return doc === END ? 0 : iterator.estimate;
  }
}

/** A suggestion's score is the share of the documents that have it. */
function writeDoubts(reply: Reply, doubts: Doubts, documentCount: number): void {
  const isMap = reply.protocol === 3;
  if (isMap) {
    reply.map(1);
    reply.status("results");
    reply.map(doubts.length);
  } else reply.array(doubts.length);
  for (const [word, counts] of doubts) {
    if (!isMap) {
      reply.array(3);
      reply.status("TERM");
    }
    reply.text(word);
    reply.array(counts.size);
    for (const [suggestion, count] of [...counts].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1))) {
      reply.map(1);
      if (isMap) reply.text(suggestion);
      reply.double(count / Math.max(documentCount, 1));
      if (!isMap) reply.text(suggestion);
    }
  }
}

/** A shard's part: its count of documents, and for each word its suggestions, or null if it has the word. */
type Part = [documentCount: number, words: [word: string, counts: [string, number][] | null][]];

function checkHere(call: Call): void {
  const index = indexesOf(call).query(call, call.args.text(1), missingIndex(call.args.text(1)));
  const reader = readerOf(call, 3);
  const isPart = reader.accept(PART_OPTION);
  const words = new SpellChecker(index, reader).check(call.args.text(2));
  const { size } = index.documents;
  if (isPart) call.reply.value([size, words.map(([word, counts]) => [word, counts ? [...counts] : null])]);
  else writeDoubts(call.reply, words.filter(([, counts]) => counts !== undefined) as Doubts, size);
}

async function checkShards(call: Call): Promise<void> {
  const [name, query, ...options] = call.args.texts(1);
  const parts = (await askAll(call, [name, query, PART_OPTION, ...options])) as Part[];
  const doubts = parts[0][1].flatMap(([word], place): Doubts => {
    const found = parts.map(([, words]) => words[place][1]);
    if (found.includes(null)) return [];
    const counts = new Map<string, number>();
    for (const [suggestion, count] of found.flatMap((each) => each ?? []))
      counts.set(suggestion, count + (counts.get(suggestion) ?? 0));
    return [[word, counts]];
  });
  const documentCount = parts.reduce((total, [count]) => total + count, 0);
  writeDoubts(call.reply, doubts, documentCount);
}

const spellCheck = command({
  name: "ft.spellcheck",
  summary: "Suggests other spellings for the words of a query that the index lacks.",
  complexity: "O(N) for N words in the index",
  arguments: "index query [DISTANCE distance] [TERMS INCLUDE | EXCLUDE dictionary [TERMS ...]] [DIALECT dialect]",
  arity: -3,
  flags: ["readonly"],
  run: overShards(whenBuilt(checkHere), checkShards),
});

function changeDictionary(call: Call, change: "add" | "delete", propagatedName: string): void {
  call.reply.integer(indexesOf(call).dictionaries[change](call.args.text(1), call.args.texts(2)));
  noteChange(call, propagatedName);
}

const changing = { complexity: "O(1) for each word", arguments: "dictionary word [word ...]", arity: -3 };

export const spellingCommands = [
  spellCheck,
  ...definingCommand({
    ...changing,
    name: "ft.dictadd",
    summary: "Adds words to a dictionary, and counts the new ones.",
    flags: ["write", "denyoom"],
    run: (call) => changeDictionary(call, "add", "_FT.DICTADD"),
  }),
  ...definingCommand({
    ...changing,
    name: "ft.dictdel",
    summary: "Deletes words from a dictionary, and counts them.",
    flags: ["write"],
    run: (call) => changeDictionary(call, "delete", "_FT.DICTDEL"),
  }),
  command({
    name: "ft.dictdump",
    summary: "Lists the words of a dictionary.",
    complexity: "O(N) for N words",
    arguments: "dictionary",
    arity: 2,
    flags: ["readonly"],
    run: (call) => call.reply.value(new Set(indexesOf(call).dictionaries.wordsOf(call.args.text(1)))),
  }),
];
