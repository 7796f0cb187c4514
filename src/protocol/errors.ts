/**
 * An error reply, such as "ERR syntax error". Handlers throw it. It is no `Error`, because
 * capturing a stack would cost more than the command.
 */
export class ReplyError {
  constructor(readonly message: string) {}
}

export const SYNTAX_ERROR = new ReplyError("ERR syntax error");
export const NOT_AN_INTEGER = new ReplyError("ERR value is not an integer or out of range");
export const NOT_POSITIVE = new ReplyError("ERR value is out of range, must be positive");
export const NOT_A_FLOAT = new ReplyError("ERR value is not a valid float");
export const INTEGER_OVERFLOW = new ReplyError("ERR increment or decrement would overflow");
export const NOT_FINITE = new ReplyError("ERR increment would produce NaN or Infinity");
export const NO_SUCH_KEY = new ReplyError("ERR no such key");
export const WRONG_TYPE = new ReplyError("WRONGTYPE Operation against a key holding the wrong kind of value");

export function wrongArity(commandName: string): ReplyError {
  return new ReplyError(`ERR wrong number of arguments for '${commandName}' command`);
}
