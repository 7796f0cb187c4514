import { setFlagsFromString } from "node:v8";

/**
 * A command is many small functions, more than V8 inlines into one by default. A larger budget takes
 * about a quarter off a pipelined GET. Only the server does this: an embedded instance is a guest.
 */
export function raiseInliningBudget(): void {
  setFlagsFromString("--max-inlined-bytecode-size=1000");
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=4000");
  setFlagsFromString("--max-inlined-bytecode-size-absolute=8000");
}
