import type { Call } from "../../../engine/call.ts";
import type { CommandDeclaration } from "../../../engine/command.ts";
import { keyAt } from "../../../engine/key-spec.ts";
import { ReplyError, wrongArity } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { storedBytes } from "../storage/paging.ts";
import { parseJson } from "../text/parser.ts";
import { isSameValue, type Meter } from "../value/equality.ts";
import type { JsonKind } from "../value/format.ts";
import type { JsonNode } from "../value/node.ts";
import {
  BY_PATH,
  command,
  NO_KEY,
  NO_PATH,
  NOT_AN_INTEGER,
  noPathOr,
  pathAt,
  READ_KEY,
  readRoot,
  WITH_CODE,
  wrongKind,
} from "./family.ts";
import { replyEach } from "./replies.ts";

const UNKNOWN_SUBCOMMAND = new ReplyError("ERR unknown subcommand - try `JSON.DEBUG HELP`");

/** How a command answers about values of one kind. Where it has no error, the answer is null. */
interface Inspection {
  readonly kind: JsonKind;
  /** For a JSONPath. */
  readonly noKey: ReplyError;
  /** These three are for an older path. */
  readonly legacyNoKey?: ReplyError;
  readonly noMatch?: ReplyError;
  readonly otherKind: ReplyError;
}

function inspect(call: Call, how: Inspection, answer: (node: JsonNode, reply: Reply, meter?: Meter) => void): void {
  const { args, reply } = call;
  const path = pathAt(args, 2);
  const root = readRoot(call);
  if (!path.isLegacy) {
    if (root === undefined) throw how.noKey;
    return replyEach(reply, root, path.check(), (node, meter) =>
      node.kind === how.kind ? answer(node, reply, meter) : reply.null(),
    );
  }
  const node = root && !(path.error && !how.noMatch) ? path.first(root) : undefined;
  if (node?.kind === how.kind) return answer(node, reply);
  const error = node ? how.otherKind : root ? how.noMatch : how.legacyNoKey;
  if (error) throw error;
  reply.null();
}

const BY_KEY_AND_PATH = {
  since: "1.0.0",
  complexity: BY_PATH,
  arguments: "key [path]",
  arity: -2,
  flags: ["readonly"],
  keys: READ_KEY,
} satisfies Partial<CommandDeclaration>;

const STRINGS: Inspection = { kind: "string", noKey: NO_KEY, noMatch: NO_PATH, otherKind: wrongKind("string") };
const ARRAYS: Inspection = { kind: "array", noKey: NO_KEY, noMatch: NO_PATH, otherKind: noPathOr("not an array") };
const SEARCHED: Inspection = {
  kind: "array",
  noKey: NO_PATH,
  legacyNoKey: NO_PATH,
  noMatch: NO_PATH,
  otherKind: wrongKind("array"),
};
const COUNTED: Inspection = { kind: "object", noKey: noPathOr("not an object"), otherKind: wrongKind("object") };
const LISTED: Inspection = { kind: "object", noKey: NO_KEY, otherKind: noPathOr("not an object") };

export const strlen = command({
  ...BY_KEY_AND_PATH,
  name: "json.strlen",
  summary: "Gives the length in bytes of each string at a path.",
  run: (call) => inspect(call, STRINGS, (node, reply) => reply.integer(node.string().length)),
});

export const arrlen = command({
  ...BY_KEY_AND_PATH,
  name: "json.arrlen",
  summary: "Counts the elements of each array at a path.",
  run: (call) => inspect(call, ARRAYS, (node, reply) => reply.integer(node.length)),
});

export const objlen = command({
  ...BY_KEY_AND_PATH,
  name: "json.objlen",
  summary: "Counts the members of each object at a path.",
  run: (call) => inspect(call, COUNTED, (node, reply) => reply.integer(node.length)),
});

export const objkeys = command({
  ...BY_KEY_AND_PATH,
  name: "json.objkeys",
  summary: "Lists the names in each object at a path.",
  complexity: "O(N) for the N values that the path visits and the names that it gives",
  run: (call) =>
    inspect(call, LISTED, (node, reply) => {
      reply.array(node.length);
      for (let child = node.child(0); child; child = child.next()) reply.bulk(child.name());
    }),
});

/** `stop` is not included, and 0 is the end. */
function indexOf(array: JsonNode, value: JsonNode, start: number, stop: number, meter?: Meter): number {
  const { length } = array;
  const end = stop > 0 ? stop : length + stop;
  let index = Math.max(start < 0 ? length + start : Math.min(start, length - 1), 0);
  for (let element = array.child(index); element && index < end; element = element.next(), index++) {
    if (isSameValue(value, element, meter)) return index;
  }
  return -1;
}

export const arrindex = command({
  ...BY_KEY_AND_PATH,
  name: "json.arrindex",
  summary: "Finds the first element that equals a value in each array at a path.",
  complexity: "O(N) for the N values that the path visits and the elements that it compares",
  arguments: "key path value [start [stop]]",
  arity: -4,
  run(call) {
    const { args } = call;
    const [start, stop] = [4, 5].map((index) => (index < args.count ? args.integer(index, NOT_AN_INTEGER) : 0));
    if (args.count > 6) throw wrongArity("json.arrindex");
    const value = parseJson(args.at(3), WITH_CODE);
    inspect(call, SEARCHED, (node, reply, meter) => reply.integer(indexOf(node, value, start, stop, meter)));
  },
});

export const type = command({
  ...BY_KEY_AND_PATH,
  name: "json.type",
  summary: "Gives the type of each value at a path.",
  run(call) {
    const { args, reply } = call;
    const path = pathAt(args, 2);
    const root = readRoot(call);
    if (reply.protocol === 3) reply.array(1);
    if (root && !path.isLegacy) return replyEach(reply, root, path.check(), (node) => reply.text(node.kind));
    const node = root && !path.error ? path.first(root) : undefined;
    if (node === undefined) reply.null();
    else reply.text(node.kind);
  },
});

function replyMemory(call: Call): void {
  const { args, reply } = call;
  if (args.count < 3) throw wrongArity("json.debug");
  const path = pathAt(args, 3);
  const root = readRoot(call, 2);
  if (root === undefined) return path.isLegacy ? reply.integer(0) : reply.array(0);
  if (!path.isLegacy)
    return replyEach(reply, root, path.check(), (node, meter) => reply.integer(storedBytes(node, meter)));
  const node = path.first(root);
  if (node === undefined) throw NO_PATH;
  reply.integer(storedBytes(node));
}

export const debug = command({
  name: "json.debug",
  summary: "Gives the bytes that each value at a path takes, or help.",
  since: "1.0.0",
  complexity: "O(N) for the N values that the path visits and measures",
  arguments: "<MEMORY key [path] | HELP>",
  arity: -2,
  flags: ["readonly"],
  keys: [{ ...keyAt(1, "RO access"), keyword: "memory" }],
  run(call) {
    if (call.args.option(1, ["memory", "help"], UNKNOWN_SUBCOMMAND) === "memory") return replyMemory(call);
    call.reply.texts(["MEMORY <key> [path] - reports memory usage", "HELP                - this message"]);
  },
});
