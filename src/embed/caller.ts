import type { CommandName } from "./declared.ts";
import type { ReplyOf } from "./replies.ts";
import type { Argument } from "./values.ts";

/** A name that is not a literal, such as `string`, may be anything. */
type Verdict<Name> = Name extends string
  ? Record<never, never> extends Record<Name, 1>
    ? string
    : Lowercase<Name> extends CommandName
      ? string
      : { notACommand: Name }
  : string;

/**
 * An array's `join` takes a string, so it fits unless the name is misspelt. As a parameter, the verdict on a generic
 * name is that on its constraint. Anywhere else it would stay open, and a generic wrapper of `call` would not compile.
 */
type Spelt<Name> = { join: (name: Verdict<Name>) => string };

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
  <Result = unknown, const Words extends Argument[] = Argument[]>(...words: Words & Spelt<Words[0]>): Promise<Result>;
}
