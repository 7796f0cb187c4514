import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Meter } from "../value/equality.ts";
import type { JsonNode } from "../value/node.ts";
import { Char, quickHash, requireUtf8 } from "../value/strings.ts";
import { Evaluation, type Expression, NodeList } from "./evaluation.ts";
import { asOneValue } from "./functions.ts";
import { PathParser } from "./parser.ts";
import { plainKeys } from "./plain.ts";
import { follow, type Key, type Query } from "./query.ts";

const ONLY_FOR_READS = new ReplyError(
  "ERR computed/projection expressions are only supported by JSON.GET/JSON.MGET/JSON.RESP",
);
const MAX_PATH_BYTES = 1024 * 1024;
const TOO_LONG = new ReplyError(`ERR a path cannot be longer than ${MAX_PATH_BYTES} bytes`);
/** `$` alone or before a segment, a bracket, either of those with a sign, or a function. `$a` is an older path's name. */
const JSONPATH_START = /^(?:(?:[+-] *)?(?:\$(?:$|[.[~])|\()|[a-zA-Z_]\w* *\()/;

/** A compiled path of either dialect. An invalid one throws only when it is used, since a missing key comes first. */
export class JsonPath {
  /** In the older dialect, whose commands answer for one match. */
  readonly isLegacy: boolean = false;
  readonly isRoot: boolean = false;
  /** Set if the path is plain names and indexes, so that it has one match at most. */
  readonly keys: readonly Key[] | undefined = undefined;
  readonly error: ReplyError | undefined = undefined;
  private readonly query: Query | undefined = undefined;
  private readonly projection: Expression | undefined = undefined;

  /** `text` must stay as it is while the path is used. */
  constructor(
    readonly text: Bytes,
    keys = plainKeys(text),
  ) {
    if (keys !== undefined) {
      this.keys = keys;
      this.isLegacy = text.at(0) !== Char.dollar;
      return;
    }
    if (text.length > MAX_PATH_BYTES) throw TOO_LONG;
    const given = requireUtf8(text).toString();
    this.isLegacy = !JSONPATH_START.test(given);
    const source = !this.isLegacy ? given : given === "." ? "$" : given[0] === "." ? `$${given}` : `$.${given}`;
    this.isRoot = source === "$";
    try {
      const { query, value } = new PathParser(source).parse();
      this.query = query;
      this.projection = query ? undefined : value;
    } catch (error) {
      if (!(error instanceof ReplyError)) throw error;
      this.error = error;
    }
    this.keys = this.query?.keys;
  }

  /** Whether it computes values, as `$.a + 1` does, where other paths select them. */
  get isProjection(): boolean {
    return this.projection !== undefined;
  }

  /** Throws unless it is valid and selects values. */
  check(): this {
    if (this.keys === undefined && this.query === undefined) throw this.error ?? ONLY_FOR_READS;
    return this;
  }

  first(root: JsonNode): JsonNode | undefined {
    if (this.keys) return follow(root, this.keys);
    let first: JsonNode | undefined;
    (this.check().query as Query).visit(root, new Evaluation(root, true), (node) => {
      first = node;
      return false;
    });
    return first;
  }

  matches(root: JsonNode, isLimited = true): JsonNode[] {
    if (this.keys === undefined) return (this.check().query as Query).collect(root, new Evaluation(root, isLimited));
    const node = follow(root, this.keys);
    return node ? [node] : [];
  }

  /** Gives each match or computed value to `write`, which returns the bytes that it wrote. Returns their number. */
  writeResults(root: JsonNode, write: (node: JsonNode, meter: Meter) => number): number {
    const evaluation = new Evaluation(root, true);
    let count = 0;
    const visit = (node: JsonNode): void => {
      count++;
      evaluation.spend(write(node, evaluation) >> 3);
    };
    if (this.projection) for (const node of project(this.projection, evaluation)) visit(node);
    else if (this.keys) for (const node of this.matches(root)) visit(node);
    else (this.check().query as Query).visit(root, evaluation, visit);
    return count;
  }
}

function project(projection: Expression, evaluation: Evaluation): JsonNode[] {
  const result = projection(evaluation.root, evaluation);
  if (result instanceof NodeList && result.isComputed) return result.nodes;
  const value = asOneValue(result, evaluation);
  return value ? [value] : [];
}

export const LEGACY_ROOT = new JsonPath(Bytes.from("."));

const CACHE_BITS = 10;
const MAX_CACHED_BYTES = 512;
const MISSES_TO_KEEP = 64;
const plainMisses = new Uint8Array(1 << CACHE_BITS);
const cache = new Array<JsonPath>(1 << CACHE_BITS).fill(LEGACY_ROOT);

/** The compiled form of an argument, for one command. Recent paths are kept, and finding one makes no string. */
export function pathOf(text: Bytes): JsonPath {
  if (text.length > MAX_CACHED_BYTES) return new JsonPath(text.copy());
  const slot = quickHash(text) >>> (32 - CACHE_BITS);
  if (cache[slot].text.equals(text)) return cache[slot];
  // A plain path is quicker to read again than to keep, unless it comes often.
  const keys = plainKeys(text);
  if (keys !== undefined && ++plainMisses[slot] % MISSES_TO_KEEP !== 0) return new JsonPath(text, keys);
  cache[slot] = new JsonPath(text.copy());
  return cache[slot];
}
