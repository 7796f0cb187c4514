import type { Args } from "../protocol/args.ts";
import { ReplyError } from "../protocol/errors.ts";

/** For a subcommand whose arguments pass its arity but not its syntax. */
export function subcommandSyntaxError(args: Args): ReplyError {
  const [container, name] = [args.text(0).toUpperCase(), args.text(1)];
  return new ReplyError(`ERR unknown subcommand or wrong number of arguments for '${name}'. Try ${container} HELP.`);
}

/** An arity gives only the least number of words. */
export function checkArgumentLimit(args: Args, maxCount: number): void {
  if (args.count > maxCount) throw subcommandSyntaxError(args);
}
