import type { Args } from "../../protocol/args.ts";
import { subcommandSyntaxError } from "../subcommand-error.ts";

export const OPEN_FLAGS = ["noscript", "loading", "stale"] as const;
export const ADMIN_FLAGS = ["admin", ...OPEN_FLAGS] as const;
export const ON_ALL_NODES = ["request_policy:all_nodes", "response_policy:all_succeeded"];

/** For a subcommand that takes at most one argument. */
export function checkOptionalArgument(args: Args): void {
  if (args.count <= 3) return;
  throw subcommandSyntaxError(args);
}
