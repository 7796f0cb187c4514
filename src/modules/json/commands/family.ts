import type { Call } from "../../../engine/call.ts";
import { family } from "../../../engine/command.ts";
import { keyAt } from "../../../engine/key-spec.ts";
import type { Entry } from "../../../keyspace/entry.ts";
import type { Args } from "../../../protocol/args.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { type JsonPath, LEGACY_ROOT, pathOf } from "../path/path.ts";
import type { JsonDocument } from "../storage/document.ts";
import { Json } from "../type.ts";
import { MAX_NESTING } from "../value/format.ts";
import { type JsonNode, nestsWithin } from "../value/node.ts";

export const command = family("module", "json");

export const READ_KEY = [keyAt(1, "RO access")];
export const WRITTEN_KEY = [keyAt(1, "RW access update")];
export const BY_PATH = "O(1) for a path of names and indexes, or else O(N) for the N values that the path visits";

export const NO_KEY = new ReplyError("ERR could not perform this operation on a key that doesn't exist");
export const NO_PATH = new ReplyError("ERR Path does not exist");
export const NOT_AN_INTEGER = new ReplyError("Couldn't parse as integer");
export const TOO_DEEP = new ReplyError("ERR recursion limit exceeded");
/** Some of RedisJSON's commands put a code before the parser's errors. */
export const WITH_CODE = { errorPrefix: "ERR " };
const NOT_JSON = new ReplyError("Existing key has wrong Redis type");

export const noPathOr = (other: string): ReplyError => new ReplyError(`${NO_PATH.message} or ${other}`);
export const wrongKind = (kind: string): ReplyError =>
  new ReplyError(`WRONGTYPE wrong type of path value - expected ${kind}`);

function documentIn(entry: Entry | undefined): JsonDocument | undefined {
  if (entry !== undefined && entry.type !== Json) throw NOT_JSON;
  return entry?.as(Json);
}

export function readRoot({ args, db }: Call, keyIndex = 1): JsonNode | undefined {
  return documentIn(db.use(args.at(keyIndex)))?.root;
}

export function editDocument({ args, db }: Call, keyIndex = 1): JsonDocument | undefined {
  return documentIn(db.edit(args.at(keyIndex)));
}

export function editExisting(call: Call): JsonDocument {
  const document = editDocument(call);
  if (document === undefined) throw NO_KEY;
  return document;
}

export function pathAt(args: Args, index: number): JsonPath {
  return index < args.count ? pathOf(args.at(index)) : LEGACY_ROOT;
}

/** Only a path of names and indexes is sure to be quick. */
export function noteSearch(call: Call, path: JsonPath): void {
  if (path.keys === undefined) call.noteWork(Infinity);
}

/** Whether a parsed value may go inside `depth` containers. */
export function fitsAt(depth: number, value: JsonNode): boolean {
  return depth === 0 || nestsWithin(value.block, value.at, MAX_NESTING - depth);
}
