import type { CommandName } from "./declared.ts";
import type { ReplyOf } from "./replies.ts";
import type { Argument } from "./values.ts";

/** A name that is not a literal, such as `string`, may be anything. */
type Spelt<Name> = Name extends string
  ? Record<never, never> extends Record<Name, 1>
    ? Name
    : Lowercase<Name> extends CommandName
      ? Name
      : `${Name} is not a command`
  : Name;

/**
 * The type of `call` and `callBuffer`. A misspelt command does not compile, and the reply's type follows the command
 * unless you give one.
 *
 * @example
 * const name = await db.call("GET", "name"); // string | null
 * const total = await db.call<number>("EVAL", "return 1", 0);
 */
export interface Caller<Text = string> {
  // With two parameters that have no default, a call with one type argument goes to the next signature.
  <
    Name extends Uppercase<CommandName> | CommandName,
    Rest extends Argument[],
    Result = ReplyOf<Lowercase<Name>, Rest, Text>,
  >(
    name: Name,
    ...rest: Rest
  ): Promise<Result>;
  <Result = unknown, const Words extends Argument[] = Argument[]>(
    ...words: Words & (Words extends readonly [infer Name, ...unknown[]] ? { 0: Spelt<Name> } : unknown)
  ): Promise<Result>;
}
