import type { Call } from "../../engine/call.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { Bytes } from "../../memory/bytes.ts";
import { parseDouble, parseLooseDouble } from "../../memory/doubles.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { type Collate, localeCollate } from "../../settings/collation.ts";
import { Ranking } from "../../structures/ranking.ts";
import { StringPool } from "../../structures/string-pool.ts";
import { TextScale } from "../../structures/text-scale.ts";
import { List } from "../../types/list/list.ts";
import { SetType } from "../../types/set.ts";
import { ZSet } from "../../types/zset/zset.ts";
import type { Pattern } from "./pattern.ts";
import type { SortRequest } from "./request.ts";

const NOT_A_SCORE = new ReplyError("ERR One or more scores can't be converted into double");
const EMPTY = new Bytes();
/** Below the score of any string. */
const MISSING_WEIGHT = -1;

/** An AOF or a primary may be older, and have taken a weight that is empty or starts with a space. */
function scoreOf(text: Bytes, isReplayed: boolean): number {
  const score = isReplayed ? parseLooseDouble(text) : parseDouble(text);
  if (Number.isNaN(score)) throw NOT_A_SCORE;
  return score;
}

/** The elements that a SORT chooses, in their order. They are copies, so other keys can be opened and closed meanwhile. */
export class Selection {
  count = 0;
  private first = 0;
  private isRanked = false;
  private readonly ranking = new Ranking();
  private readonly elements = new StringPool();
  private readonly weights = new StringPool();
  private readonly element = new Bytes();

  /** Throws WRONGTYPE unless the key is missing or holds a list, a set or a sorted set. */
  choose(call: Call, request: SortRequest): void {
    const entry = call.db.use(call.args.at(1));
    if (entry === undefined) return;
    call.noteWorkOnBytes(request.by || request.gets.length > 0 ? Infinity : entry.sizeBytes);
    const isSet = entry.type === SetType;
    if (request.keepsOrder && !isSet) {
      this.copyOrdered(entry, request);
      this.count = this.elements.count;
      return;
    }
    if (isSet) entry.as(SetType).walk((member) => this.elements.add(member));
    else this.copyOrdered(entry, undefined);
    this.first = request.offset;
    this.count = request.countOf(this.elements.count);
    if (!request.keepsOrder) {
      // As in Redis, what is stored never depends on the locale.
      const collate = request.destination ? undefined : call.engine.config.get(localeCollate).compare;
      if (collate) call.noteWork(Infinity);
      this.rank(call, request.by, request.isAlphabetic, request.isDescending, collate);
    }
    // A set's own order differs between servers, so it may not reach the data or a script.
    else if (request.destination || call.origin === "script") this.rank(call, undefined, true, request.isDescending);
  }

  at(index: number, into = this.element): Bytes {
    const position = this.first + index;
    return this.elements.at(this.isRanked ? this.ranking.itemAt(position) : position, into);
  }

  clear(): void {
    this.count = this.first = 0;
    this.isRanked = false;
    this.ranking.clear();
    this.elements.clear();
    this.weights.clear();
    this.element.release();
  }

  /** Copies a list or a sorted set: all of it, or just what `window` asks for, in its direction. */
  private copyOrdered(entry: Entry, window: SortRequest | undefined): void {
    const { elements } = this;
    const size = entry.type === List ? entry.as(List).length : entry.as(ZSet).size;
    const count = window?.countOf(size) ?? size;
    if (count === 0) return;
    const offset = window?.offset ?? 0;
    const isReversed = window?.isDescending ?? false;
    if (entry.type === List) {
      const cursor = entry.as(List).seek(isReversed ? size - offset : offset);
      for (let left = count; left > 0; left--) elements.add(cursor.step(!isReversed));
    } else {
      const walk = entry.as(ZSet).walk(isReversed ? size - offset - count : offset, count, isReversed);
      while (walk.next()) elements.add(walk.member);
    }
  }

  private rank(
    call: Call,
    by: Pattern | undefined,
    isAlphabetic: boolean,
    isDescending: boolean,
    collate?: Collate,
  ): void {
    const { elements, weights, ranking } = this;
    const wanted = this.count === 0 ? 0 : this.first + this.count;
    ranking.begin(wanted < elements.count ? wanted : Infinity, isDescending);
    if (isAlphabetic) {
      const missing = by ? this.copyWeights(call, by) : undefined;
      const texts = by ? weights : elements;
      const scale = new TextScale(texts);
      const places = collate && placesOf(texts, collate);
      for (let index = 0; index < elements.count; index++) {
        const text = texts.at(index, this.element);
        ranking.add(missing?.[index] ? MISSING_WEIGHT : (places?.[index] ?? scale.scoreOf(text)), text);
      }
    } else {
      for (let index = 0; index < elements.count; index++) {
        const element = elements.at(index, this.element);
        const weight = by ? by.lookUp(call, element) : element;
        ranking.add(weight ? scoreOf(weight, call.client.isInternal) : 0, element);
      }
    }
    this.isRanked = this.count > 0;
    if (this.isRanked) ranking.sort();
  }

  /** Tells which elements have no weight. */
  private copyWeights(call: Call, by: Pattern): Uint8Array {
    const { elements, weights } = this;
    const missing = new Uint8Array(elements.count);
    for (let index = 0; index < elements.count; index++) {
      const weight = by.lookUp(call, elements.at(index, this.element));
      weights.add(weight ?? EMPTY);
      if (!weight) missing[index] = 1;
    }
    return missing;
  }
}

/** Where each text comes in a locale's order. */
function placesOf(texts: StringPool, collate: Collate): number[] {
  const strings = Array.from({ length: texts.count }, (_, index) => texts.at(index, new Bytes()).toString());
  const order = strings.map((_, index) => index).sort((a, b) => collate(strings[a], strings[b]));
  const places = new Array<number>(order.length);
  for (const [place, index] of order.entries()) places[index] = place;
  return places;
}
