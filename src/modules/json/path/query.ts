import type { Name } from "../value/names.ts";
import type { JsonNode } from "../value/node.ts";
import { type Evaluation, NodeList, type Operand, type Test } from "./evaluation.ts";

/** A member's name, or an index that counts from the end when it is negative. */
export type Key = Name | number;

export type Segment =
  | { readonly kind: "keys"; readonly keys: readonly Key[] }
  | { readonly kind: "slice"; readonly start: number; readonly end: number; readonly step: number }
  | { readonly kind: "members"; readonly test: Test | undefined }
  /** The value itself and all below it. Another segment always follows. */
  | { readonly kind: "descendants" };

/** Returns false to stop. */
// biome-ignore lint/suspicious/noConfusingVoidType: most visitors never stop
export type Visitor = (node: JsonNode) => boolean | void;

/** Finding a key passes over the members before it, and that is about a step for each of these. */
const SKIPPED_BYTES_BITS = 6;

/** The segments after `$` or `@`. */
export class Query {
  /** Set if each segment is one key, so that there is one match at most. */
  readonly keys: readonly Key[] | undefined;

  constructor(readonly segments: readonly Segment[]) {
    const keys: Key[] = [];
    for (const segment of segments)
      if (segment.kind === "keys" && segment.keys.length === 1) keys.push(segment.keys[0]);
    this.keys = keys.length === segments.length ? keys : undefined;
  }

  visit(from: JsonNode, evaluation: Evaluation, visitor: Visitor): void {
    this.walk(0, from, evaluation, visitor);
  }

  collect(from: JsonNode, evaluation: Evaluation): JsonNode[] {
    const nodes: JsonNode[] = [];
    this.walk(0, from, evaluation, (node) => evaluation.hold(nodes, node));
    return nodes;
  }

  operand(from: JsonNode, evaluation: Evaluation): Operand {
    const { keys } = this;
    if (keys === undefined) {
      const nodes = this.collect(from, evaluation);
      return nodes.length > 1 ? new NodeList(nodes, false) : nodes[0];
    }
    let node: JsonNode | undefined = from;
    for (let index = 0; node !== undefined && index < keys.length; index++)
      node = meteredMember(node, keys[index], evaluation);
    return node;
  }

  /** Tells whether to go on. */
  private walk(index: number, node: JsonNode, evaluation: Evaluation, visitor: Visitor): boolean {
    evaluation.spend(1);
    if (index === this.segments.length) return visitor(node) !== false;
    if (!node.isContainer) return true;
    const segment = this.segments[index];
    switch (segment.kind) {
      case "keys":
        for (const key of segment.keys) {
          const member = meteredMember(node, key, evaluation);
          if (member !== undefined && !this.walk(index + 1, member, evaluation, visitor)) return false;
        }
        return true;
      case "slice":
        return visitSlice(node, segment, evaluation, (element) => this.walk(index + 1, element, evaluation, visitor));
      case "members":
        for (let child = node.child(0); child; child = child.next()) {
          if (segment.test !== undefined && !evaluation.passes(segment.test, child)) continue;
          if (!this.walk(index + 1, child, evaluation, visitor)) return false;
        }
        return true;
      case "descendants":
        if (!this.walk(index + 1, node, evaluation, visitor)) return false;
        for (let child = node.child(0); child; child = child.next()) {
          if (!this.walk(index, child, evaluation, visitor)) return false;
        }
        return true;
    }
  }
}

/** As in Redis, an index before the start of an array is its first element. */
export function memberAt(node: JsonNode, key: Key): JsonNode | undefined {
  if (typeof key !== "number") return node.field(key);
  return node.kind === "array" ? node.child(key < 0 ? Math.max(node.length + key, 0) : key) : undefined;
}

export function follow(from: JsonNode, keys: readonly Key[], count = keys.length): JsonNode | undefined {
  let node: JsonNode | undefined = from;
  for (let index = 0; node !== undefined && index < count; index++) node = memberAt(node, keys[index]);
  return node;
}

function meteredMember(node: JsonNode, key: Key, evaluation: Evaluation): JsonNode | undefined {
  evaluation.spend(node.isPaged ? 8 : 1 + ((node.end - node.at) >> SKIPPED_BYTES_BITS));
  return memberAt(node, key);
}

function visitSlice(
  array: JsonNode,
  { start, end, step }: Segment & { kind: "slice" },
  evaluation: Evaluation,
  visit: (element: JsonNode) => boolean,
): boolean {
  if (array.kind !== "array") return true;
  const length = start < 0 || end < 0 ? array.length : Infinity;
  const stop = end < 0 ? length + end : end;
  let index = start < 0 ? Math.max(length + start, 0) : start;
  for (let element = meteredMember(array, index, evaluation); element && index < stop; ) {
    if (!visit(element)) return false;
    index += step;
    element = step === 1 ? element.next() : meteredMember(array, index, evaluation);
  }
  return true;
}
