import type { Call } from "../../../engine/call.ts";
import type { Command } from "../../../engine/command.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { INT64_MAX, INT64_MIN } from "../../../memory/integers.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { ARITHMETIC, type Arithmetic, FALSE, NULL, TRUE } from "../path/operators.ts";
import { LEGACY_ROOT } from "../path/path.ts";
import type { JsonDocument } from "../storage/document.ts";
import { KEPT_BUFFER_BYTES, parseJson } from "../text/parser.ts";
import { JsonNode } from "../value/node.ts";
import { appendFloat, appendInteger, type Integer, UINT64_MAX } from "../value/numbers.ts";
import { BY_PATH, command, noPathOr, pathAt, WITH_CODE, WRITTEN_KEY, wrongKind } from "./family.ts";
import { type Edit, editMatches, lastFirst, replyIntegers } from "./matches.ts";
import { replyNumber, replyText, replyWritten, writer } from "./replies.ts";

const OVERFLOW = new ReplyError("ERR numeric overflow");
const NOT_FINITE = new ReplyError("ERR result is not a number");
const BAD_OPERAND = new ReplyError("bad input number");
const NO_NUMBER = noPathOr("does not contains a number");
const NO_STRING = noPathOr("not a string");

const POWER: Required<Arithmetic> = {
  float: (base, exponent) => base ** exponent,
  exact(base, exponent) {
    if (exponent < 0n || exponent >= 2n ** 32n || (exponent > 64n && base * base > 1n)) throw OVERFLOW;
    return base ** exponent;
  },
};

const computed = new ByteBuilder();

/** Changes each number by one operand. As in Redis, an element of an array may reach 2^64 - 1, and others 2^63 - 1. */
class NumberEdit implements Edit<JsonNode> {
  readonly missing = NO_NUMBER;
  private operand = NULL;

  constructor(
    private readonly operation: Required<Arithmetic>,
    private readonly operandText: Bytes,
  ) {
    computed.length = 0;
  }

  accepts(node: JsonNode): boolean {
    return node.isNumeric;
  }

  check(nodes: JsonNode[]): void {
    this.operand = parseJson(this.operandText, WITH_CODE);
    if (!this.operand.isNumeric) throw BAD_OPERAND;
    if (nodes.length === 1) return;
    // A union may match one number twice, and then it changes twice.
    let result = NULL;
    for (const [index, node] of nodes.toSorted(lastFirst).entries()) {
      const isRepeat = index > 0 && lastFirst(node, result) === 0;
      result = this.resultFor(isRepeat ? result : node);
    }
  }

  apply(document: JsonDocument, node: JsonNode): JsonNode {
    const result = this.resultFor(node);
    document.replace(node, result);
    return result;
  }

  /** The new value, with the old one's place. */
  private resultFor(node: JsonNode): JsonNode {
    const { operand } = this;
    const at = computed.length;
    const isElement = typeof node.key === "number";
    const most = isElement ? UINT64_MAX : INT64_MAX;
    if (isIntegerUpTo(node, most) && isIntegerUpTo(operand, most)) {
      appendInteger(computed, this.exactly(node.integer, operand.integer, most));
    } else {
      const value = this.operation.float(node.number, operand.number);
      if (!Number.isFinite(value)) throw isElement ? OVERFLOW : NOT_FINITE;
      appendFloat(computed, value);
    }
    return new JsonNode(undefined, node.page, computed.block, at, at, node.parent, node.key);
  }

  private exactly(a: Integer, b: Integer, most: bigint): Integer {
    if (typeof a === "number" && typeof b === "number" && this.operation !== POWER) {
      const rounded = this.operation.float(a, b);
      if (Number.isSafeInteger(rounded)) return rounded;
    }
    const exact = this.operation.exact(BigInt(a), BigInt(b));
    if (exact < INT64_MIN || exact > most) throw OVERFLOW;
    return exact;
  }
}

function isIntegerUpTo(node: JsonNode, most: bigint): boolean {
  if (node.kind !== "integer") return false;
  const value = node.integer;
  return typeof value === "number" || value <= most;
}

function replyNumbers(reply: Reply, results: (JsonNode | undefined)[]): void {
  if (reply.protocol === 3) {
    reply.array(results.length);
    for (const result of results) result ? replyNumber(reply, result) : reply.null();
    return;
  }
  writer.reset().list(results.map((result) => result ?? NULL));
  replyWritten(reply);
}

function changeNumbers(call: Call, operation: Required<Arithmetic>): void {
  const { args, reply } = call;
  const path = pathAt(args, 2);
  const isLegacy = path.isLegacy && reply.protocol === 2;
  const results = editMatches(call, path, new NumberEdit(operation, args.at(3)), isLegacy);
  if (isLegacy) replyText(reply, results[0] as JsonNode);
  else replyNumbers(reply, results);
  if (computed.capacity > KEPT_BUFFER_BYTES) computed.release();
}

function numberCommand(name: string, summary: string, operation: Arithmetic): Command {
  return command({
    name,
    summary,
    since: "1.0.0",
    complexity: BY_PATH,
    arguments: "key path number",
    arity: 4,
    flags: ["write"],
    isProportional: true,
    keys: WRITTEN_KEY,
    event: name,
    run: (call) => changeNumbers(call, operation as Required<Arithmetic>),
  });
}

export const numincrby = numberCommand("json.numincrby", "Adds to each number at a path.", ARITHMETIC["+"]);
export const nummultby = numberCommand("json.nummultby", "Multiplies each number at a path.", ARITHMETIC["*"]);
export const numpowby = numberCommand("json.numpowby", "Raises each number at a path to a power.", POWER);

const TOGGLE: Edit<number> = {
  accepts: (node) => node.kind === "boolean",
  missing: noPathOr("not a bool"),
  apply(document, node) {
    const value = !node.boolean;
    document.replace(node, value ? TRUE : FALSE);
    return Number(value);
  },
};

export const toggle = command({
  name: "json.toggle",
  summary: "Turns each boolean at a path into its opposite.",
  since: "2.0.0",
  complexity: BY_PATH,
  arguments: "key path",
  arity: 3,
  flags: ["write"],
  isProportional: true,
  keys: WRITTEN_KEY,
  event: "json.toggle",
  run(call) {
    const path = pathAt(call.args, 2);
    const results = editMatches(call, path, TOGGLE);
    if (path.isLegacy) call.reply.text(String(results[0] === 1));
    else replyIntegers(call.reply, path, results);
  },
});

export const strappend = command({
  name: "json.strappend",
  summary: "Adds to the end of each string at a path.",
  since: "1.0.0",
  complexity: `${BY_PATH}, and O(M) for M bytes added`,
  arguments: "key [path] value",
  arity: -3,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: WRITTEN_KEY,
  event: "json.strappend",
  run(call) {
    const { args, reply } = call;
    const hasPath = args.count > 3;
    const path = hasPath ? pathAt(args, 2) : LEGACY_ROOT;
    let suffix = NULL;
    const lengths = editMatches(call, path, {
      accepts: (node) => node.kind === "string",
      missing: NO_STRING,
      check() {
        suffix = parseJson(args.at(hasPath ? 3 : 2), WITH_CODE);
        if (suffix.kind !== "string") throw wrongKind("string");
      },
      apply: (document, node) => document.appendToString(node, suffix.string()),
    });
    replyIntegers(reply, path, lengths);
  },
});
