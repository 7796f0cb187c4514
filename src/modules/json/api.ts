// What other features, such as search, may use of documents. `entry.as(Json).root` is the way in.
import { Bytes } from "../../memory/bytes.ts";
import { JsonPath } from "./path/path.ts";
import { JsonWriter } from "./text/writer.ts";
import type { JsonNode } from "./value/node.ts";

export type { JsonPath } from "./path/path.ts";
export { Json } from "./type.ts";
export type { JsonKind } from "./value/format.ts";
export type { JsonNode } from "./value/node.ts";

const writer = new JsonWriter();

/** Throws a `ReplyError` unless the path is valid and selects values. Each character of a string is a byte. */
export function compilePath(text: Bytes | string): JsonPath {
  return new JsonPath(typeof text === "string" ? Bytes.from(text) : text.copy()).check();
}

/** The compact text of a value, or of a list of them as one array. It is valid until the next call. */
export function serialize(value: JsonNode | readonly JsonNode[]): Bytes {
  writer.reset();
  if ("block" in value) writer.value(value);
  else writer.list(value);
  const text = new Bytes().point(writer.block, 0, writer.length);
  writer.trim();
  return text;
}
