import type { Call } from "../../../engine/call.ts";
import { keysFrom } from "../../../engine/key-spec.ts";
import type { Args } from "../../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR, wrongArity } from "../../../protocol/errors.ts";
import type { JsonPath } from "../path/path.ts";
import { follow, type Key } from "../path/query.ts";
import type { JsonDocument } from "../storage/document.ts";
import { mergePatch } from "../storage/merge.ts";
import { parseJson } from "../text/parser.ts";
import { Json } from "../type.ts";
import { Tag } from "../value/format.ts";
import type { Name } from "../value/names.ts";
import type { JsonNode } from "../value/node.ts";
import type { FloatTag } from "../value/numbers.ts";
import { command, editDocument, fitsAt, pathAt, TOO_DEEP, WRITTEN_KEY } from "./family.ts";
import { distinct, forEachFresh, matchesToEdit, outermost } from "./matches.ts";

const NOT_AT_ROOT = new ReplyError("ERR new objects must be created at the root");
const NOT_STATIC = new ReplyError("Err wrong static path");
const NO_SUCH_INDEX = new ReplyError("ERR array index out of range");
const INVALID_FPHA = new ReplyError("ERR invalid FPHA type");
const WRONG_FORMAT = new ReplyError("ERR wrong format");
const NO_BSON = new ReplyError("ERR FORMAT BSON is not supported");

const FLOAT_TAGS = { fp16: Tag.float16, bf16: Tag.bfloat16, fp32: Tag.float32, fp64: Tag.float64 } as const;
const FLOAT_NAMES = ["fp16", "bf16", "fp32", "fp64"] as const;
const BY_PATH_AND_VALUE = "O(N + M) for the N values that the path visits and M bytes written";

interface SetOptions {
  condition?: "nx" | "xx";
  floatTag?: FloatTag;
}

function parseOptions({ args, command }: Call, allowed: readonly ("nx" | "xx" | "format" | "fpha")[]): SetOptions {
  const options: SetOptions = { condition: undefined, floatTag: undefined };
  for (let index = 4; index < args.count; index++) {
    const option = args.option(index, allowed);
    if (option === "nx" || option === "xx") {
      if (options.condition) throw SYNTAX_ERROR;
      options.condition = option;
    } else if (++index === args.count) throw wrongArity(command.name);
    else if (option === "fpha") options.floatTag = FLOAT_TAGS[args.option(index, FLOAT_NAMES, INVALID_FPHA)];
    else checkFormat(args, index);
  }
  return options;
}

function checkFormat(args: Args, index: number): void {
  const format = args.text(index);
  if (format !== "JSON" && format !== "STRING") throw format === "BSON" ? NO_BSON : WRONG_FORMAT;
}

/** The object that lacks the last name of a path, if there is one. Only a path of names and indexes can add a member. */
function objectToExtend(root: JsonNode, path: JsonPath): JsonNode | undefined {
  const { keys } = path.check();
  if (keys === undefined) throw NOT_STATIC;
  if (path.first(root) !== undefined) return undefined;
  if (typeof keys.at(-1) === "number") throw NO_SUCH_INDEX;
  const parent = follow(root, keys, keys.length - 1);
  return parent?.kind === "object" ? parent : undefined;
}

function addAtPath(document: JsonDocument, object: JsonNode, path: JsonPath, value: JsonNode): void {
  document.addField(object, ((path.keys as readonly Key[]).at(-1) as Name).bytes, value);
}

/** Tells whether every match was set. One where the value would nest too deeply is left as it is. */
function setAtPath(
  call: Call,
  document: JsonDocument,
  path: JsonPath,
  value: JsonNode,
  condition?: "nx" | "xx",
): boolean {
  const matches = condition === "nx" ? [] : matchesToEdit(call, document, path);
  if (matches.length === 0) {
    const object = condition === "xx" ? undefined : objectToExtend(document.root, path);
    if (object === undefined || !fitsAt(object.depth + 1, value)) return false;
    addAtPath(document, object, path, value);
    return true;
  }
  let isComplete = true;
  forEachFresh(document, outermost(matches), (node) => {
    if (fitsAt(node.depth, value)) document.replace(node, value);
    else isComplete = false;
  });
  return isComplete;
}

function create({ args, db }: Call, path: JsonPath, value: JsonNode): JsonDocument {
  if (!path.isRoot) throw NOT_AT_ROOT;
  const document = db.write(args.at(1), Json);
  document.setRoot(value);
  return document;
}

const SET_OPTIONS = ["nx", "xx", "format", "fpha"] as const;

export const set = command({
  name: "json.set",
  summary: "Sets a document, or the values at a path in one.",
  since: "1.0.0",
  complexity: BY_PATH_AND_VALUE,
  arguments: "key path value [NX | XX] [FPHA <FP16 | BF16 | FP32 | FP64>]",
  arity: -4,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: WRITTEN_KEY,
  event: "json.set",
  run(call) {
    const { args, reply } = call;
    const path = pathAt(args, 2);
    const options = args.count > 4 ? parseOptions(call, SET_OPTIONS) : undefined;
    const existing = editDocument(call);
    const value = parseJson(args.at(3), options);
    if (existing === undefined && options?.condition === "xx") return reply.null();
    const document = existing ?? create(call, path, value);
    if (existing && !setAtPath(call, existing, path, value, options?.condition)) return reply.null();
    if ((options?.floatTag ?? Tag.float64) !== Tag.float64) document.noteNarrowFloats();
    reply.ok();
  },
});

/** Throws what setting the triplet at `index` would, as the keys are now. */
function checkTriplet(call: Call, index: number): void {
  const { args } = call;
  const document = editDocument(call, index);
  if (index + 1 >= args.count) throw wrongArity("json.mset");
  const path = pathAt(args, index + 1);
  if (document === undefined && !path.isRoot) throw NOT_AT_ROOT;
  if (document && matchesToEdit(call, document, path).length === 0) objectToExtend(document.root, path);
  if (index + 2 >= args.count) throw wrongArity("json.mset");
  parseJson(args.at(index + 2));
}

/** Undefined if the path fails, as it may after an earlier triplet. That is no error, since changes have been made. */
function applyTriplet(call: Call, index: number): boolean | undefined {
  const document = call.db.write(call.args.at(index), Json);
  const path = pathAt(call.args, index + 1);
  const value = parseJson(call.args.at(index + 2));
  try {
    if (!path.isRoot) return setAtPath(call, document, path, value);
  } catch (error) {
    if (error instanceof ReplyError) return undefined;
    throw error;
  }
  document.setRoot(value);
  return true;
}

/** Tells whether all were set. A replica would not refuse a costly path, so triplets that failed are kept from it. */
function applyTriplets(call: Call): boolean {
  const { args } = call;
  const applied = [args.at(0)];
  let isComplete = true;
  for (let index = 1; index < args.count; index += 3) {
    const isSet = applyTriplet(call, index);
    call.closeKeys();
    if (isSet !== undefined) applied.push(args.at(index), args.at(index + 1), args.at(index + 2));
    if (isSet !== true) isComplete = false;
  }
  if (applied.length < args.count) call.propagate(applied);
  return isComplete;
}

export const mset = command({
  name: "json.mset",
  summary: "Sets values in several documents at once.",
  since: "2.6.0",
  complexity: "That of JSON.SET for each key",
  arguments: "key path value [key path value ...]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [keysFrom(1, "RW access update", 3)],
  event: "json.mset",
  run(call) {
    const { args, reply } = call;
    for (let index = 1; index < args.count; index += 3) {
      checkTriplet(call, index);
      call.closeKeys();
    }
    if (applyTriplets(call)) reply.ok();
    else reply.null();
  },
});

/** Tells whether any match was merged. */
function mergeAtPath(call: Call, document: JsonDocument, path: JsonPath, patch: JsonNode): boolean {
  const matches = matchesToEdit(call, document, path);
  if (matches.length === 0) {
    const object = objectToExtend(document.root, path);
    if (object === undefined) return false;
    if (!fitsAt(object.depth + 1, patch)) throw TOO_DEEP;
    addAtPath(document, object, path, patch);
    return true;
  }
  // A short path can match one value a million times, and a second merge would add nothing.
  const fitting = distinct(matches).filter((node) => fitsAt(node.depth, patch));
  forEachFresh(document, fitting, (node) => mergePatch(document, node, patch));
  if (fitting.length > 0) document.cell.changed();
  return fitting.length > 0;
}

export const merge = command({
  name: "json.merge",
  summary: "Merges a patch into the values at a path, as RFC 7396 describes.",
  since: "2.6.0",
  complexity: BY_PATH_AND_VALUE,
  arguments: "key path value",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: WRITTEN_KEY,
  event: "json.merge",
  run(call) {
    const { args, reply } = call;
    const path = pathAt(args, 2);
    parseOptions(call, ["format"]);
    const document = editDocument(call);
    const patch = parseJson(args.at(3));
    if (document === undefined) create(call, path, patch);
    else if (!mergeAtPath(call, document, path, patch)) return reply.null();
    reply.ok();
  },
});
