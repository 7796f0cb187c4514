import { Bytes } from "../../../memory/bytes.ts";
import { toInt64 } from "../../../memory/integers.ts";
import { JsonNode } from "../value/node.ts";
import { type Evaluation, NodeList, type Operand } from "./evaluation.ts";
import { FALSE, isSequence, matchesPattern, negate, numeric, sizeOf, someElement, TRUE, textOf } from "./operators.ts";

export interface PathFunction {
  /** How many arguments it takes, with the value that it is called on. With any other number it gives Nothing. */
  readonly arity?: number;
  apply(args: Operand[], evaluation: Evaluation): Operand;
}

const unary = (apply: (argument: Operand, evaluation: Evaluation) => Operand): PathFunction => ({
  arity: 1,
  apply: ([argument], evaluation) => apply(argument, evaluation),
});

const valuesOf = (operand: Operand): JsonNode[] =>
  operand instanceof NodeList ? operand.nodes : operand ? [operand] : [];

function length(argument: Operand, evaluation: Evaluation): Operand {
  const size = sizeOf(argument, evaluation);
  return size === undefined ? undefined : evaluation.integer(size);
}

function rounding(round: (value: number) => number): PathFunction {
  return unary((argument, evaluation) => {
    const node = numeric(argument);
    if (node?.kind !== "number") return node;
    const whole = toInt64(BigInt(round(node.number)));
    return whole === undefined ? undefined : evaluation.integer(whole);
  });
}

function abs(argument: Operand, evaluation: Evaluation): Operand {
  const node = numeric(argument);
  if (node?.kind === "number") return evaluation.float(Math.abs(node.number));
  const size = node && node.number < 0 ? numeric(negate(node, evaluation)) : node;
  return size?.kind === "integer" ? size : undefined;
}

/** A function of an array or a list that has numbers and nothing else. */
function aggregate(reduce: (numbers: number[]) => number): PathFunction {
  return unary((argument, evaluation) => {
    const numbers: number[] = [];
    const hasOthers = someElement(argument, evaluation, (node) => {
      if (node.isNumeric) numbers.push(node.number);
      return !node.isNumeric;
    });
    return hasOthers || numbers.length === 0 ? undefined : evaluation.float(reduce(numbers));
  });
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number);
const mean = (numbers: number[]): number => sum(numbers) / numbers.length;

function deviation(numbers: number[]): number {
  const middle = mean(numbers);
  return Math.sqrt(mean(numbers.map((number) => (number - middle) ** 2)));
}

function elementAt(sequence: Operand, index: number, evaluation: Evaluation): Operand {
  if (!isSequence(sequence)) return undefined;
  if (sequence instanceof NodeList) return sequence.nodes.at(index);
  const size = sizeOf(sequence, evaluation) as number;
  return index < -size ? undefined : sequence.child(index < 0 ? size + index : index);
}

function keys(argument: Operand, evaluation: Evaluation): Operand {
  if (argument instanceof NodeList ? argument.isComputed : argument?.kind !== "object") return undefined;
  const names: JsonNode[] = [];
  for (const node of valuesOf(argument)) {
    evaluation.spend(1);
    if (node.kind !== "object") continue;
    for (let child = node.child(0); child; child = child.next())
      evaluation.hold(names, evaluation.string(child.name()));
  }
  return new NodeList(names, true);
}

/** Several values as one. */
export function asOneValue(operand: Operand, evaluation: Evaluation): JsonNode | undefined {
  return operand instanceof NodeList ? evaluation.array(operand.nodes) : operand;
}

function append([sequence, added]: Operand[], evaluation: Evaluation): Operand {
  const last = asOneValue(added, evaluation);
  if (last === undefined) return undefined;
  const nodes = sequence instanceof JsonNode && sequence.kind !== "array" ? [sequence] : [];
  someElement(sequence, evaluation, (node) => {
    evaluation.hold(nodes, node);
    return false;
  });
  nodes.push(last);
  return new NodeList(nodes, true);
}

function concat(args: Operand[], evaluation: Evaluation): Operand {
  const parts: Buffer[] = [];
  for (const argument of args) {
    const text = textOf(argument);
    if (text === undefined) return undefined;
    evaluation.spend(4 + (text.length >> 3));
    parts.push(text.asBuffer());
  }
  return parts.length === 0 ? undefined : evaluation.string(Bytes.from(Buffer.concat(parts)));
}

const matching = (isWhole: boolean): PathFunction => ({
  apply: ([subject, pattern], evaluation) => (matchesPattern(subject, pattern, isWhole, evaluation) ? TRUE : FALSE),
});

const FUNCTIONS = new Map<string, PathFunction>(
  Object.entries({
    length: unary(length),
    count: unary((argument, evaluation) => evaluation.integer(valuesOf(argument).length)),
    value: unary((argument) => (valuesOf(argument).length === 1 ? valuesOf(argument)[0] : undefined)),
    abs: unary(abs),
    ceiling: rounding(Math.ceil),
    floor: rounding(Math.floor),
    sum: aggregate(sum),
    avg: aggregate(mean),
    min: aggregate((numbers) => numbers.reduce((a, b) => Math.min(a, b))),
    max: aggregate((numbers) => numbers.reduce((a, b) => Math.max(a, b))),
    stddev: aggregate(deviation),
    first: unary((argument, evaluation) => elementAt(argument, 0, evaluation)),
    last: unary((argument, evaluation) => elementAt(argument, -1, evaluation)),
    index: {
      arity: 2,
      apply([sequence, index], evaluation) {
        const position = numeric(index);
        return position && elementAt(sequence, Math.trunc(position.number) + 0, evaluation);
      },
    },
    keys: unary(keys),
    append: { arity: 2, apply: append },
    concat: { apply: concat },
    match: matching(true),
    search: matching(false),
  } satisfies Record<string, PathFunction>),
);

/** An unknown function gives Nothing, as in Redis. */
export function callFunction(name: string, args: Operand[], evaluation: Evaluation): Operand {
  const callee = FUNCTIONS.get(name);
  evaluation.spend(1 + args.length);
  return callee && (callee.arity ?? args.length) === args.length ? callee.apply(args, evaluation) : undefined;
}
