import type { Call } from "../../../engine/call.ts";
import type { CommandDeclaration } from "../../../engine/command.ts";
import { parseInt64 } from "../../../memory/integers.ts";
import { ReplyError, wrongArity } from "../../../protocol/errors.ts";
import { Reply } from "../../../protocol/reply.ts";
import type { JsonDocument } from "../storage/document.ts";
import { KEPT_BUFFER_BYTES, parseJson } from "../text/parser.ts";
import type { JsonNode } from "../value/node.ts";
import { BY_PATH, command, fitsAt, NOT_AN_INTEGER, noPathOr, pathAt, TOO_DEEP, WRITTEN_KEY } from "./family.ts";
import { editMatches, replyIntegers, replyResults } from "./matches.ts";
import { type Format, NOT_ON_RESP2, parseFormat, replyExpanded, replyText } from "./replies.ts";

const OUT_OF_BOUNDS = new ReplyError("ERR index out of bounds");
const LEGACY_FORMAT = new ReplyError("Legacy paths are supported only with FORMAT STRINGS");
const NO_ARRAY = noPathOr("not an array");

const isArray = (node: JsonNode): boolean => node.kind === "array";

const ARRAY_EDIT = { since: "1.0.0", keys: WRITTEN_KEY } satisfies Partial<CommandDeclaration>;

/** Inserts the arguments from `firstValue` on before `index`, or without one at the end. */
function insertValues(call: Call, firstValue: number, index: number | undefined): void {
  const { args, reply } = call;
  const path = pathAt(args, 2);
  const values: JsonNode[] = [];
  for (let at = firstValue; at < args.count; at++) {
    const value = parseJson(args.at(at));
    values.push(at + 1 < args.count ? value.copy() : value);
  }
  const lengths = editMatches(call, path, {
    accepts: isArray,
    missing: NO_ARRAY,
    movesElements: index !== undefined,
    check(arrays) {
      if (index !== undefined && arrays.some((array) => Math.abs(index) > array.length)) throw OUT_OF_BOUNDS;
      const depth = arrays.reduce((deepest, array) => Math.max(deepest, array.depth), 0);
      if (!values.every((value) => fitsAt(depth + 1, value))) throw TOO_DEEP;
    },
    apply(document, array) {
      const { length } = array.pin();
      const start = index === undefined ? length : index < 0 ? length + index : index;
      for (let at = 0; at < values.length; at++) {
        const fresh = at === 0 ? array : (document.refind(array) as JsonNode);
        document.insert(fresh, start === length ? undefined : start + at, values[at]);
      }
      return length + values.length;
    },
  });
  replyIntegers(reply, path, lengths);
}

export const arrappend = command({
  ...ARRAY_EDIT,
  name: "json.arrappend",
  summary: "Adds values to the end of each array at a path.",
  complexity: `${BY_PATH}, and O(M) for M bytes added`,
  arguments: "key path value [value ...]",
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  event: "json.arrappend",
  run(call) {
    if (call.args.count < 4) throw wrongArity("json.arrappend");
    insertValues(call, 3, undefined);
  },
});

export const arrinsert = command({
  ...ARRAY_EDIT,
  name: "json.arrinsert",
  summary: "Inserts values before an index in each array at a path.",
  complexity: `${BY_PATH}, and O(M) for M bytes added`,
  arguments: "key path index value [value ...]",
  arity: -5,
  flags: ["write", "denyoom"],
  isProportional: true,
  event: "json.arrinsert",
  run: (call) => insertValues(call, 4, call.args.integer(3, NOT_AN_INTEGER)),
});

/** An index beyond either end is the element at that end. */
function clampIndex(index: number, length: number): number {
  return Math.max(Math.min(index < 0 ? length + index : index, length - 1), 0);
}

/** Elements are taken in one order and answered in another, so their replies wait here. */
const popped = new Reply();

function popEach(call: Call, pathIndex: number, format: Format): void {
  const { args, reply } = call;
  const path = pathAt(args, pathIndex);
  if (path.isLegacy && format !== "STRINGS") throw LEGACY_FORMAT;
  const index = pathIndex + 1 < args.count ? Number(parseInt64(args.at(pathIndex + 1)) ?? -1) : -1;
  popped.length = 0;
  popped.protocol = reply.protocol;
  const ranges = editMatches(call, path, {
    accepts: isArray,
    missing: NO_ARRAY,
    movesElements: true,
    apply(document, array) {
      const element = array.child(clampIndex(index, array.length));
      if (element === undefined) return undefined;
      const start = popped.length;
      if (format === "STRINGS") replyText(popped, element);
      else replyExpanded(popped, element, format);
      document.remove(element);
      return { start, length: popped.length - start };
    },
  });
  replyResults(reply, path, ranges, ({ start, length }) => reply.append(popped.block, start, length));
  if (popped.capacity > KEPT_BUFFER_BYTES) popped.release();
}

export const arrpop = command({
  ...ARRAY_EDIT,
  name: "json.arrpop",
  summary: "Removes and gives one element of each array at a path: by default the last.",
  complexity: `${BY_PATH}, and O(M) for M bytes removed`,
  arguments: "key [FORMAT format] [path [index]]",
  arity: -2,
  flags: ["write"],
  isProportional: true,
  event: "json.arrpop",
  run(call) {
    if (!call.args.is(2, "format") || call.args.count === 3) return popEach(call, 2, "STRINGS");
    const format = parseFormat(call, 3, "STRINGS");
    if (call.reply.protocol === 2) throw NOT_ON_RESP2;
    popEach(call, 4, format);
  },
});

function trim(document: JsonDocument, array: JsonNode, start: number, stop: number): number {
  const { length } = array.pin();
  const first = start >= length ? length : clampIndex(start, length);
  const end = Math.max(first, Math.min(clampIndex(stop, length) + 1, length));
  if (end < length) document.remove(array.child(end) as JsonNode, length - end);
  if (first > 0) document.remove(document.refind(array)?.child(0) as JsonNode, first);
  document.cell.changed();
  return end - first;
}

export const arrtrim = command({
  ...ARRAY_EDIT,
  name: "json.arrtrim",
  summary: "Keeps only a range of each array at a path.",
  complexity: `${BY_PATH}, and O(M) for M bytes removed`,
  arguments: "key path start stop",
  arity: 5,
  flags: ["write"],
  isProportional: true,
  event: "json.arrtrim",
  run(call) {
    const { args, reply } = call;
    const path = pathAt(args, 2);
    const [start, stop] = [args.integer(3, NOT_AN_INTEGER), args.integer(4, NOT_AN_INTEGER)];
    const lengths = editMatches(call, path, {
      accepts: isArray,
      missing: NO_ARRAY,
      movesElements: true,
      apply: (document, array) => trim(document, array, start, stop),
    });
    replyIntegers(reply, path, lengths);
  },
});
