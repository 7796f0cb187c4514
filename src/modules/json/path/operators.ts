import { Bytes } from "../../../memory/bytes.ts";
import { toInt64 } from "../../../memory/integers.ts";
import { isSameValue } from "../value/equality.ts";
import { Tag } from "../value/format.ts";
import { JsonNode } from "../value/node.ts";
import { countCodePoints } from "../value/strings.ts";
import { type Evaluation, NodeList, type Operand } from "./evaluation.ts";
import { matchesRegex } from "./regex.ts";

export type Relation = (left: Operand, right: Operand, evaluation: Evaluation) => boolean;
type Predicate = (node: JsonNode) => boolean;
type NodeRelation = (left: JsonNode, right: JsonNode, evaluation: Evaluation) => boolean;

const constant = (tag: Tag): JsonNode => JsonNode.flat(Bytes.from(Buffer.of(tag)).block, 0);
export const [NULL, FALSE, TRUE] = [Tag.null, Tag.false, Tag.true].map(constant);

/** An operand that stands alone in a filter. A `false` in the document exists, so only a computed one fails. */
export function isTruthy(operand: Operand): boolean {
  return operand instanceof NodeList ? operand.nodes.length > 0 : operand !== undefined && operand !== FALSE;
}

/** The operand, if it is one number. */
export function numeric(operand: Operand): JsonNode | undefined {
  return operand instanceof JsonNode && operand.isNumeric ? operand : undefined;
}

export function textOf(operand: Operand): Bytes | undefined {
  return operand instanceof JsonNode && operand.kind === "string" ? operand.string() : undefined;
}

export function isSequence(operand: Operand): operand is JsonNode | NodeList {
  return operand instanceof NodeList || operand?.kind === "array";
}

/** Whether an element of an array, or a value of a list, passes. */
export function someElement(operand: Operand, evaluation: Evaluation, passes: Predicate): boolean {
  if (!isSequence(operand)) return false;
  if (operand instanceof NodeList) return someValue(operand, evaluation, passes);
  for (let element = operand.child(0); element; element = element.next()) {
    evaluation.spend(1);
    if (passes(element)) return true;
  }
  return false;
}

/** The characters of a string, or the members of a container or a computed list. */
export function sizeOf(operand: Operand, evaluation: Evaluation): number | undefined {
  if (operand instanceof NodeList) return operand.isComputed ? operand.nodes.length : undefined;
  const text = textOf(operand);
  if (operand !== undefined) evaluation.spend((text?.length ?? operand.end - operand.at) >> 4);
  return text ? countCodePoints(text) : operand?.isContainer ? operand.length : undefined;
}

/** Whether the value, or any value of a list, passes. */
function someValue(operand: Operand, evaluation: Evaluation, passes: Predicate): boolean {
  if (!(operand instanceof NodeList)) return operand !== undefined && passes(operand);
  evaluation.spend(operand.nodes.length);
  return operand.nodes.some(passes);
}

/** Each match of a path is judged alone, and a computed list as a whole. */
function someMatch(operand: Operand, evaluation: Evaluation, passes: (operand: Operand) => boolean): boolean {
  return operand instanceof NodeList && operand.isComputed ? passes(operand) : someValue(operand, evaluation, passes);
}

function forAnyPair(holds: NodeRelation): Relation {
  return (left, right, evaluation) => {
    if (left instanceof JsonNode && right instanceof JsonNode) return holds(left, right, evaluation);
    return someValue(left, evaluation, (a) => someValue(right, evaluation, (b) => holds(a, b, evaluation)));
  };
}

/** Negative, zero or positive, or NaN for values that have no order. */
function order(a: JsonNode, b: JsonNode, evaluation: Evaluation): number {
  if (a.isNumeric && b.isNumeric) {
    const [x, y] = a.kind === "integer" && b.kind === "integer" ? [a.integer, b.integer] : [a.number, b.number];
    return x < y ? -1 : x > y ? 1 : 0;
  }
  if (a.kind !== b.kind || a.isContainer) return Number.NaN;
  if (a.kind !== "string") return a.tag - b.tag;
  const [x, y] = [a.string(), b.string()];
  evaluation.spend(Math.min(x.length, y.length) >> 5);
  return x.compare(y);
}

function isEqual(a: JsonNode, b: JsonNode, evaluation: Evaluation): boolean {
  return a.isContainer ? isSameValue(a, b, evaluation) : order(a, b, evaluation) === 0;
}

function isAmong(node: JsonNode, sequence: Operand, evaluation: Evaluation): boolean {
  return someElement(sequence, evaluation, (element) => isEqual(node, element, evaluation));
}

const not =
  (relation: Relation): Relation =>
  (left, right, evaluation) =>
    !relation(left, right, evaluation);

const equals = forAnyPair(isEqual);

const isIn: Relation = (left, right, evaluation) =>
  someValue(left, evaluation, (node) => isAmong(node, right, evaluation));

const anyOf: Relation = (left, right, evaluation) =>
  someMatch(left, evaluation, (set) => someElement(set, evaluation, (node) => isAmong(node, right, evaluation)));

const subsetOf: Relation = (left, right, evaluation) =>
  someMatch(
    left,
    evaluation,
    (set) => isSequence(set) && !someElement(set, evaluation, (node) => !isAmong(node, right, evaluation)),
  );

function bySize(fits: (size: number, wanted: JsonNode) => boolean): Relation {
  return (left, right, evaluation) =>
    someMatch(left, evaluation, (sized) => {
      const size = sizeOf(sized, evaluation);
      return size !== undefined && someValue(right, evaluation, (wanted) => fits(size, wanted));
    });
}

const hasSize = bySize((size, wanted) => wanted.isNumeric && Math.trunc(wanted.number) === size);

export const RELATIONS = new Map<string, Relation>([
  ["==", equals],
  ["!=", not(equals)],
  ["<", forAnyPair((a, b, evaluation) => order(a, b, evaluation) < 0)],
  ["<=", forAnyPair((a, b, evaluation) => order(a, b, evaluation) <= 0)],
  [">", forAnyPair((a, b, evaluation) => order(a, b, evaluation) > 0)],
  [">=", forAnyPair((a, b, evaluation) => order(a, b, evaluation) >= 0)],
  ["=~", forAnyPair((a, b, evaluation) => matchesPattern(a, b, false, evaluation))],
  ["in", isIn],
  ["nin", not(isIn)],
  ["subsetof", subsetOf],
  ["anyof", anyOf],
  ["noneof", not(anyOf)],
  ["size", hasSize],
  ["sizeof", hasSize],
  ["empty", bySize((size, wanted) => wanted.kind === "boolean" && wanted.boolean === (size === 0))],
]);

export function matchesPattern(subject: Operand, pattern: Operand, isWhole: boolean, evaluation: Evaluation): boolean {
  const [text, source] = [textOf(subject), textOf(pattern)];
  return text !== undefined && source !== undefined && matchesRegex(text, source, isWhole, evaluation);
}

export interface Arithmetic {
  float(a: number, b: number): number;
  exact?(a: bigint, b: bigint): bigint;
}

export const ARITHMETIC: Record<string, Arithmetic> = {
  "+": { float: (a, b) => a + b, exact: (a, b) => a + b },
  "-": { float: (a, b) => a - b, exact: (a, b) => a - b },
  "*": { float: (a, b) => a * b, exact: (a, b) => a * b },
  "%": { float: (a, b) => a % b, exact: (a, b) => a % b },
  "/": { float: (a, b) => a / b },
};

/** Integers give an integer while it fits 64 bits. */
export function calculate(operation: Arithmetic, left: Operand, right: Operand, evaluation: Evaluation): Operand {
  const [a, b] = [numeric(left), numeric(right)];
  if (a === undefined || b === undefined) return undefined;
  const rounded = operation.float(a.number, b.number);
  if (operation.exact && a.kind === "integer" && b.kind === "integer" && Number.isFinite(rounded)) {
    const [x, y] = [a.integer, b.integer];
    const isSafe = typeof x === "number" && typeof y === "number" && Number.isSafeInteger(rounded);
    const exact = isSafe ? rounded : toInt64(operation.exact(BigInt(x), BigInt(y)));
    if (exact !== undefined) return evaluation.integer(exact);
  }
  return evaluation.float(rounded);
}

export function negate(operand: Operand, evaluation: Evaluation): Operand {
  return calculate(ARITHMETIC["*"], operand, evaluation.integer(-1), evaluation);
}
