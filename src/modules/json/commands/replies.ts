import type { Call } from "../../../engine/call.ts";
import { INT64_MAX } from "../../../memory/integers.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Reply } from "../../../protocol/reply.ts";
import type { JsonPath } from "../path/path.ts";
import { JsonWriter, type Layout } from "../text/writer.ts";
import type { Meter } from "../value/equality.ts";
import type { JsonNode } from "../value/node.ts";
import { Char } from "../value/strings.ts";

/** The FORMAT option. EXPAND gives RESP3's own types throughout, and EXPAND1 only for null, booleans and numbers. */
export type Format = "STRING" | "STRINGS" | "EXPAND" | "EXPAND1";

export const NOT_ON_RESP2 = new ReplyError("ERR FORMAT argument is not supported on RESP2");
const WRONG_FORMAT = new ReplyError("ERR wrong reply format");

export const writer = new JsonWriter();

/** `plain` is the command's own name for text. */
export function parseFormat({ args }: Call, index: number, plain: Format): Format {
  const format = args.text(index);
  if (format !== plain && format !== "EXPAND" && format !== "EXPAND1") throw WRONG_FORMAT;
  return format as Format;
}

/** Replies with what `writer` holds. */
export function replyWritten(reply: Reply): void {
  reply.bulkRange(writer.block, 0, writer.length);
  writer.trim();
}

export function replyText(reply: Reply, node: JsonNode, layout?: Layout): void {
  writer.reset(layout).value(node);
  replyWritten(reply);
}

/** Writes a path's results as one JSON array. */
export function writeResults(root: JsonNode, path: JsonPath): void {
  writer.open(Char.openBracket);
  if (path.keys === undefined) writeEach(root, path);
  else {
    const node = path.first(root);
    if (node !== undefined) writeElement(node);
  }
  writer.close(Char.closeBracket);
}

function writeEach(root: JsonNode, path: JsonPath): void {
  try {
    path.writeResults(root, writeElement);
  } catch (error) {
    writer.trim();
    throw error;
  }
}

function writeElement(node: JsonNode): number {
  const start = writer.length;
  writer.member();
  writer.value(node);
  return writer.length - start;
}

/** Replies with an array of a path's results. `write` tells the meter of work that its reply does not show. */
export function replyEach(
  reply: Reply,
  root: JsonNode,
  path: JsonPath,
  write: (node: JsonNode, meter: Meter) => void,
): void {
  const begun = reply.begin();
  const count = path.writeResults(root, (node, meter) => {
    const start = reply.length;
    write(node, meter);
    return reply.length - start;
  });
  reply.endArray(begun, count);
}

export function replyNumber(reply: Reply, node: JsonNode): void {
  if (node.kind === "integer" && node.integer <= INT64_MAX) reply.integer(node.integer);
  else reply.double(node.number);
}

export function replyExpanded(reply: Reply, node: JsonNode, format: Format, layout?: Layout): void {
  if (node.kind === "null") return reply.null();
  if (node.kind === "boolean") return reply.boolean(node.boolean);
  if (node.isNumeric) return replyNumber(reply, node);
  if (format !== "EXPAND") return replyText(reply, node, layout);
  if (node.kind === "string") return reply.bulk(node.string());
  if (node.kind === "object") reply.map(node.length);
  else reply.array(node.length);
  replyMembers(reply, node, (child) => replyExpanded(reply, child, format));
}

/** The form of JSON.RESP, in which a container is an array that starts with its bracket. */
export function replyResp(reply: Reply, node: JsonNode): void {
  if (node.kind === "boolean") return reply.status(String(node.boolean));
  if (!node.isContainer) return replyExpanded(reply, node, "EXPAND");
  const isObject = node.kind === "object";
  reply.array(1 + node.length * (isObject ? 2 : 1));
  reply.status(isObject ? "{" : "[");
  replyMembers(reply, node, (child) => replyResp(reply, child));
}

function replyMembers(reply: Reply, container: JsonNode, write: (child: JsonNode) => void): void {
  for (let child = container.child(0); child; child = child.next()) {
    if (container.kind === "object") reply.bulk(child.name());
    write(child);
  }
}
