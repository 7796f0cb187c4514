import { ReplyError } from "../../../protocol/errors.ts";
import type { Schema } from "../schema/schema.ts";
import type { StoredDocument } from "./document.ts";

/** Whether an expression holds for a key. One that cannot be worked out does not hold. */
export type KeyFilter = (document: StoredDocument) => boolean;

/** The FILTER of FT.CREATE. It throws a `ReplyError` if the expression is not valid. */
export function compileFilter(_expression: string, _schema: Schema): KeyFilter {
  throw new ReplyError("FILTER is not supported");
}

/** The IF of FT.ADD. It throws a `ReplyError` also for a property that the schema lacks. */
export function compileCondition(_expression: string, _schema: Schema): KeyFilter {
  throw new ReplyError("IF is not supported");
}
