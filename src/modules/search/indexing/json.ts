import type { Entry } from "../../../keyspace/entry.ts";
import type { Schema } from "../schema/schema.ts";
import type { StoredDocument } from "./document.ts";

export const JsonDocument = {
  open: (_entry: Entry, _schema: Schema): StoredDocument | undefined => undefined,
};

/** Undefined if the path is not valid. */
export function inspectPath(_path: string): { hasDefinedOrder: boolean } | undefined {
  return { hasDefinedOrder: true };
}
