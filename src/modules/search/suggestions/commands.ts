import { keyAt } from "../../../engine/key-spec.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError, wrongArity } from "../../../protocol/errors.ts";
import { type ArgumentReader, NO_ARGUMENT, NOT_CONVERTIBLE, OUT_OF_BOUNDS } from "../arguments.ts";
import { command, readerOf } from "../commands/family.ts";
import { Ranking } from "../results/ranking.ts";
import { foldCase } from "../text/letters.ts";
import { charactersOf, NearNames } from "../text/matching.ts";
import { writeValue } from "../values.ts";
import { type Suggestion, Suggestions, type SuggestionsValue } from "./suggestions.ts";

const MAX_CHARACTERS = 255;
const MAX_PREFIX_CHARACTERS = 99;
const EXACT_SCORE = 2 ** 31;
/** TRIM leaves out what scores less than the best by this factor. */
const TRIM_FACTOR = 10;

const lengthOf = (text: string): number => charactersOf(Bytes.from(text)).length;

const add = command({
  name: "ft.sugadd",
  summary: "Adds a string to a key of suggestions, and counts them.",
  complexity: "O(log N) for N strings",
  arguments: "key string score [INCR] [PAYLOAD payload]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "RW access update")],
  run(call) {
    const { args, db, reply } = call;
    if (args.count > 7) throw wrongArity("ft.sugadd");
    let [increments, payload] = [false, ""];
    for (const reader = readerOf(call, 4); !reader.isDone; ) {
      if (reader.accept("INCR")) increments = true;
      else if (reader.accept("PAYLOAD")) payload = reader.text(new ReplyError(`Invalid payload: ${NO_ARGUMENT}`));
      else throw new ReplyError(`Unknown argument \`${reader.text("")}\``);
    }
    const suggestions = db.write(args.at(1), Suggestions);
    const text = args.text(2);
    const score = Math.fround(args.float(3, new ReplyError("ERR invalid score")));
    if (text.includes("\0")) throw new ReplyError("ERR a suggestion cannot contain a NUL");
    // Redis passes over these without an error.
    if (score !== 0 && text !== "" && text.length <= 4 * MAX_CHARACTERS && lengthOf(text) <= MAX_CHARACTERS) {
      const old = suggestions.get(text);
      suggestions.set({
        text,
        score: score + ((increments && old?.score) || 0),
        payload: payload || (old?.payload ?? ""),
      });
    }
    reply.integer(suggestions.size);
  },
});

function readGetOptions(reader: ArgumentReader): { flags: Set<string>; max: number } {
  const flags = new Set<string>();
  let max = 5;
  while (!reader.isDone) {
    const { keyword } = reader;
    const word = reader.text("");
    if (/^(FUZZY|WITHSCORES|WITHPAYLOADS|TRIM|OPTIMIZE)$/.test(keyword)) flags.add(keyword);
    else if (keyword !== "MAX") throw new ReplyError(`Unrecognized argument: ${word}`);
    else {
      max = Math.trunc(reader.number(new ReplyError(`MAX: ${reader.isDone ? NO_ARGUMENT : NOT_CONVERTIBLE}`)));
      if (max < 1 || max >= 2 ** 32) throw new ReplyError(`MAX: ${OUT_OF_BOUNDS}`);
    }
  }
  return { flags, max };
}

/** The best strings that begin with about `prefix`. A score falls with the distance, and with what is left to type. */
function complete(suggestions: SuggestionsValue, prefix: string, maxDistance: number, max: number): Suggestion[] {
  const folded = Bytes.from(foldCase(prefix));
  const ranking = new Ranking<{ doc: number; key: number; suggestion: Suggestion }>(max, -1, 1);
  const walk = suggestions.walk(maxDistance === 0 ? folded.toString() : "");
  let doc = 0;
  new NearNames(folded, maxDistance, true).find(walk, (distance) => {
    const { suggestion } = walk;
    const base = walk.name?.equals(folded) && suggestion.text === folded.toString() ? EXACT_SCORE : suggestion.score;
    const near = Math.fround(base * Math.exp(-2 * distance));
    const key = Math.fround(near / Math.sqrt(1 + Math.abs(lengthOf(suggestion.text) - prefix.length)));
    if (ranking.admits(key, ++doc)) ranking.add({ doc, key, suggestion });
    return true;
  });
  return ranking.finish().map(({ key, suggestion }) => ({ ...suggestion, score: key }));
}

const get = command({
  name: "ft.sugget",
  summary: "Returns the best suggestions that begin with a prefix.",
  complexity: "O(N) for N strings that begin so",
  arguments: "key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [MAX count]",
  arity: -3,
  flags: ["readonly"],
  keys: [keyAt(1, "RO access")],
  run(call) {
    const { args, db, reply } = call;
    if (args.count > 10) throw wrongArity("ft.sugget");
    const prefix = args.text(2);
    if (prefix.length > 2 * MAX_PREFIX_CHARACTERS + 1) throw new ReplyError("Invalid query length");
    const { flags, max } = readGetOptions(readerOf(call, 3));
    const suggestions = db.read(args.at(1), Suggestions);
    if (suggestions === undefined) return reply.array(0);
    if (lengthOf(prefix) > MAX_PREFIX_CHARACTERS) throw new ReplyError("Invalid query");
    const best = complete(suggestions, prefix, flags.has("FUZZY") ? 1 : 0, max);
    const kept = flags.has("TRIM") ? best.filter(({ score }) => score >= best[0].score / TRIM_FACTOR) : best;
    const [withScores, withPayloads] = [flags.has("WITHSCORES"), flags.has("WITHPAYLOADS")];
    reply.array(kept.length * (1 + +withScores + +withPayloads));
    for (const { text, score, payload } of kept) {
      reply.text(text);
      if (withScores) reply.double(score);
      if (withPayloads) writeValue(reply, payload || null, false);
    }
  },
});

const del = command({
  name: "ft.sugdel",
  summary: "Deletes a string from a key of suggestions.",
  complexity: "O(log N) for N strings",
  arguments: "key string",
  arity: 3,
  flags: ["write"],
  keys: [keyAt(1, "RW delete")],
  run: ({ args, db, reply }) => reply.flag(db.update(args.at(1), Suggestions)?.delete(args.text(2)) ?? false),
});

const len = command({
  name: "ft.suglen",
  summary: "Counts the strings in a key of suggestions.",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly"],
  keys: [keyAt(1, "RO")],
  run: ({ args, db, reply }) => reply.integer(db.read(args.at(1), Suggestions)?.size ?? 0),
});

export const suggestionCommands = [add, get, del, len];
