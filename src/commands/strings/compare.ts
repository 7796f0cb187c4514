import type { Database } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Str } from "../../types/string.ts";
import type { Condition } from "./options.ts";

/** Whether a key meets the condition of a SET or a DELEX. Only a comparison reads `operand`. */
export function satisfies(db: Database, key: Bytes, condition: Condition, operand: Bytes): boolean {
  if (condition === "nx" || condition === "xx") return (db.use(key) === undefined) === (condition === "nx");
  const isEqual = db.read(key, Str)?.bytes.equals(operand) ?? false;
  return isEqual === (condition === "ifeq");
}
