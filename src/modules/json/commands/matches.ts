// What the commands that edit each match of a path have in common.
import type { Call } from "../../../engine/call.ts";
import type { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import type { JsonPath } from "../path/path.ts";
import type { JsonDocument } from "../storage/document.ts";
import type { Name } from "../value/names.ts";
import type { JsonNode } from "../value/node.ts";
import { editExisting, noteSearch } from "./family.ts";

export function matchesToEdit(call: Call, document: JsonDocument, path: JsonPath): JsonNode[] {
  noteSearch(call, path);
  const matches = path.matches(document.root, !call.client.isInternal);
  if (matches.length > 0 && matches[0].isPaged) call.noteWork(Infinity);
  if (matches.length > 1) for (const match of matches) match.pin();
  return matches;
}

/** Gives the matches in turn, each as it is after the edits to those before. One that has gone is passed over. */
export function forEachFresh(
  document: JsonDocument,
  matches: JsonNode[],
  edit: (node: JsonNode, index: number) => void,
): void {
  for (let index = 0; index < matches.length; index++) {
    const node = index === 0 ? matches[0] : document.refind(matches[index]);
    if (node !== undefined) edit(node, index);
  }
}

/** Orders pinned nodes so that adding or removing members at one moves none that is yet to come. */
export function lastFirst(a: JsonNode, b: JsonNode): number {
  const difference = a.depth - b.depth;
  return compareAtOneDepth(ancestor(a, difference), ancestor(b, -difference)) || -difference;
}

/** Pinned nodes, each once and before those inside it. */
export function distinct(matches: JsonNode[]): JsonNode[] {
  if (matches.length < 2) return matches;
  const sorted = matches.toSorted((a, b) => lastFirst(b, a));
  return sorted.filter((node, index) => index === 0 || lastFirst(node, sorted[index - 1]) !== 0);
}

/** Pinned nodes in the order of `lastFirst`, each once and without those inside another. */
export function outermost(matches: JsonNode[]): JsonNode[] {
  if (matches.length < 2) return matches;
  const kept: JsonNode[] = [];
  for (const node of matches.toSorted((a, b) => lastFirst(b, a))) {
    const last = kept.at(-1);
    const levels = last === undefined ? -1 : node.depth - last.depth;
    if (levels < 0 || compareAtOneDepth(ancestor(node, levels), last as JsonNode) !== 0) kept.push(node);
  }
  return kept.reverse();
}

function ancestor(node: JsonNode, levels: number): JsonNode {
  return levels > 0 ? ancestor(node.parent as JsonNode, levels - 1) : node;
}

function compareAtOneDepth(a: JsonNode, b: JsonNode): number {
  if (a === b || a.parent === undefined) return 0;
  const above = compareAtOneDepth(a.parent, b.parent as JsonNode);
  if (above !== 0) return above;
  return typeof a.key === "number" ? (b.key as number) - a.key : (a.key as Name).bytes.compare((b.key as Name).bytes);
}

export interface Edit<Result> {
  /** Other matches are answered with null. */
  accepts(node: JsonNode): boolean;
  /** For an older path without an accepted match. */
  readonly missing: ReplyError;
  /** Set if it changes the indexes of elements. */
  readonly movesElements?: boolean;
  /** Sees the accepted matches before anything changes, and throws if any of them cannot be edited. */
  check?(nodes: JsonNode[]): void;
  apply(document: JsonDocument, node: JsonNode): Result;
}

/** A result for each match, or for an older path only the last. */
export function editMatches<Result>(
  call: Call,
  path: JsonPath,
  edit: Edit<Result>,
  isLegacy = path.isLegacy,
): (Result | undefined)[] {
  const document = editExisting(call);
  const matches = matchesToEdit(call, document, path);
  const order: number[] = [];
  for (let index = 0; index < matches.length; index++) if (edit.accepts(matches[index])) order.push(index);
  if (isLegacy && order.length === 0) throw edit.missing;
  if (edit.movesElements && order.length > 1) order.sort((a, b) => lastFirst(matches[a], matches[b]));
  const accepted = order.map((index) => matches[index]);
  if (accepted.length > 0) edit.check?.(accepted);
  const results = matches.map((): Result | undefined => undefined);
  forEachFresh(document, accepted, (node, index) => {
    results[order[index]] = edit.apply(document, node);
  });
  return isLegacy ? [results[order[order.length - 1]]] : results;
}

export function replyResults<Result>(
  reply: Reply,
  path: JsonPath,
  results: (Result | undefined)[],
  write: (result: Result) => void,
): void {
  if (!path.isLegacy) reply.array(results.length);
  for (const result of results) {
    if (result === undefined) reply.null();
    else write(result);
  }
}

export function replyIntegers(reply: Reply, path: JsonPath, results: (number | undefined)[]): void {
  replyResults(reply, path, results, (result) => reply.integer(result));
}
