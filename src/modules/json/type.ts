import { ValueType } from "../../types/value.ts";
import { jsonCodec, TYPE_NAME } from "./rdb/codec.ts";
import { JsonDocument } from "./storage/document.ts";

export const Json = new ValueType<JsonDocument>({
  name: TYPE_NAME,
  createView: (cell) => new JsonDocument(cell),
  codec: jsonCodec,
});
