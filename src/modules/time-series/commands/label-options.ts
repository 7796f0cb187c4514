// The options of the commands that choose series by their labels.
import type { Call } from "../../../engine/call.ts";
import type { Args } from "../../../protocol/args.ts";
import type { Matcher } from "../label-index.ts";
import { AGGREGATORS, type Aggregator } from "../names.ts";
import type { Query } from "../query/query.ts";
import type { Label } from "../storage/series.ts";
import { badArity, findWord, NOT_FOUND, refusal } from "./family.ts";
import { QueryReader } from "./query-options.ts";

const BAD_MATCHER = refusal("failed parsing labels");
const BAD_REDUCER = refusal("Invalid reducer type");
const MAX_SELECTED_LABELS = 50;
/** These end the list after SELECTED_LABELS. */
const KEYWORDS = "aggregation limit groupby reduce filter filter_by_value filter_by_ts count excludeempty".split(" ");
const REDUCERS = AGGREGATORS.filter((name) => name !== "first" && name !== "last" && name !== "twa");

/** Picks what a reply shows of a series' labels. */
export type LabelChoice = (labels: readonly Label[]) => readonly (readonly [string, string | undefined])[];

export const ALL_LABELS: LabelChoice = (labels) => labels;
const NO_LABELS: LabelChoice = () => [];

export interface Grouping {
  readonly label: string;
  readonly reducer: Aggregator;
}

export interface RangeRequest {
  readonly query: Query;
  readonly matchers: readonly Matcher[];
  readonly shown: LabelChoice;
  readonly grouping: Grouping | undefined;
  readonly excludesEmpty: boolean;
}

function parseMatcher(text: string): Matcher {
  const at = text.indexOf("=");
  const isNegated = text[at - 1] === "!";
  const name = text.slice(0, isNegated ? at - 1 : at);
  const value = text.slice(at + 1);
  if (at < 0 || name === "") throw BAD_MATCHER;
  if (value === "") return { name, values: undefined, isWanted: isNegated };
  if (value[0] !== "(") return { name, values: new Set([value]), isWanted: !isNegated };
  const values = value === "()" ? [] : value.slice(1, -1).split(",");
  if (!value.endsWith(")") || values.includes("")) throw BAD_MATCHER;
  return { name, values: new Set(values), isWanted: !isNegated };
}

export function readMatchers(args: Args, from: number, to = args.count): Matcher[] {
  const matchers = args.slice(from, to).map((word) => parseMatcher(word.toString()));
  if (matchers.some(({ values, isWanted }) => isWanted && values !== undefined)) return matchers;
  throw refusal("please provide at least one matcher");
}

export function readLabelChoice(args: Args, end: number): LabelChoice {
  const showsAll = findWord(args, "withlabels", 1, end) !== NOT_FOUND;
  const start = findWord(args, "selected_labels", 1, end);
  if (start === NOT_FOUND) return showsAll ? ALL_LABELS : NO_LABELS;
  if (showsAll) throw refusal("cannot accept WITHLABELS and SELECT_LABELS together");
  const names: string[] = [];
  for (let index = start + 1; index < end && !args.findOption(index, KEYWORDS); index++) names.push(args.text(index));
  if (names.length > MAX_SELECTED_LABELS) throw refusal("reached max size for SELECT_LABELS");
  if (names.length === 0) throw refusal("SELECT_LABELS should have at least 1 parameter");
  const withoutCase = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return (labels) =>
    names.map(
      (name) =>
        labels.find((label) => label[0] === name) ??
        labels.find((label) => withoutCase(label[0]) === withoutCase(name)) ?? [name, undefined],
    );
}

export function readRangeRequest(call: Call, isReversed: boolean): RangeRequest {
  const { args } = call;
  const filterAt = findWord(args, "filter", 1);
  const [query] = new QueryReader(call, 1, filterAt === NOT_FOUND ? args.count : filterAt).read(isReversed);
  if (filterAt === NOT_FOUND) throw refusal("missing FILTER argument");
  const shown = readLabelChoice(args, filterAt);
  const groupAt = findWord(args, "groupby", 1);
  if (groupAt !== NOT_FOUND && groupAt < filterAt) throw refusal("GROUPBY should always come after filter");
  const end = groupAt === NOT_FOUND ? args.count : groupAt;
  if (end === filterAt + 1) throw refusal("missing labels for filter argument");
  const matchers = readMatchers(args, filterAt + 1, end);
  const excludesEmpty = findWord(args, "excludeempty", 1, filterAt) !== NOT_FOUND;
  if (groupAt === NOT_FOUND) return { query, matchers, shown, grouping: undefined, excludesEmpty };
  if (excludesEmpty || findWord(args, "excludeempty", groupAt + 2) !== NOT_FOUND) {
    throw refusal("EXCLUDEEMPTY is not allowed with GROUPBY");
  }
  if (args.count !== groupAt + 4 || !args.is(groupAt + 2, "reduce")) throw badArity(call);
  const grouping = { label: args.text(groupAt + 1), reducer: args.option(groupAt + 3, REDUCERS, BAD_REDUCER) };
  if (query.aggregation && query.aggregation.aggregators.length > 1) {
    throw refusal("GROUPBY is not allowed when multiple aggregators are specified");
  }
  return { query, matchers, shown, grouping, excludesEmpty };
}
