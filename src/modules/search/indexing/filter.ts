import { ReplyError } from "../../../protocol/errors.ts";
import { isTrue } from "../aggregate/expressions/coercion.ts";
import { Compiler, MissingValue } from "../aggregate/expressions/evaluator.ts";
import { parseExpression } from "../aggregate/expressions/parser.ts";
import type { Schema } from "../schema/schema.ts";
import type { StoredDocument } from "./document.ts";

/** Whether an expression holds for a key. One that needs a missing value does not hold. */
export type KeyFilter = (document: StoredDocument) => boolean;

function compile(expression: string, excusesMissing: boolean, check: (name: string) => void): KeyFilter {
  const property = (name: string) => {
    check(name);
    return (document: StoredDocument) => document.load(name, false);
  };
  const evaluate = new Compiler({ property, excusesMissing }).compile(parseExpression(expression));
  return (document) => {
    try {
      return isTrue(evaluate(document));
    } catch (error) {
      if (error instanceof (excusesMissing ? ReplyError : MissingValue)) return false;
      throw error;
    }
  };
}

/** The FILTER of FT.CREATE. It throws a `ReplyError` if the expression is not valid. A key that it fails on is left out. */
export function compileFilter(expression: string): KeyFilter {
  return compile(expression, true, () => {});
}

/** The IF of FT.ADD. It throws a `ReplyError` also for a property that the schema lacks. */
export function compileCondition(expression: string, schema: Schema): KeyFilter {
  return compile(expression, false, (name) => {
    if (!schema.field(name)) throw new ReplyError(`Property \`${name}\` not loaded nor in pipeline`);
  });
}
