// The flags and tips that many commands about the server, rather than its data, have in common.
import type { FlagName } from "../engine/command.ts";

/** Runs whatever state the data is in, but not from a script. */
export const OPEN_FLAGS: FlagName[] = ["noscript", "loading", "stale"];
export const ADMIN_FLAGS: FlagName[] = ["admin", ...OPEN_FLAGS];

export const ON_ALL_NODES = ["request_policy:all_nodes", "response_policy:all_succeeded"];
