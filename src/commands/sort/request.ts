import type { Call } from "../../engine/call.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import { checkPattern, Pattern } from "./pattern.ts";

const OPTIONS = ["asc", "desc", "alpha", "limit", "by", "get", "store"] as const;

export class SortRequest {
  isDescending = false;
  isAlphabetic = false;
  /** Set by a BY that names no key. */
  keepsOrder = false;
  offset = 0;
  /** Negative for all. */
  limit = -1;
  by: Pattern | undefined = undefined;
  readonly gets: Pattern[] = [];
  destination: Bytes | undefined = undefined;

  constructor(call: Call) {
    const { args } = call;
    for (let index = 2; index < args.count; index++) {
      const option = args.option(index, OPTIONS);
      if (option === "asc" || option === "desc") this.isDescending = option === "desc";
      else if (option === "alpha") this.isAlphabetic = true;
      else if (option === "limit") {
        index = args.require(index + 2);
        this.offset = Math.max(args.integer(index - 1), 0);
        this.limit = args.integer(index);
      } else if (option === "store") {
        if (!call.command.isWrite) throw SYNTAX_ERROR;
        this.destination = args.at(args.require(++index));
      } else this.addPattern(call, option, new Pattern(args.at(args.require(++index))));
    }
  }

  /** How many of `size` elements fall within LIMIT. */
  countOf(size: number): number {
    const available = Math.max(size - this.offset, 0);
    return this.limit < 0 ? available : Math.min(this.limit, available);
  }

  private addPattern(call: Call, option: "by" | "get", pattern: Pattern): void {
    if (option === "get") {
      checkPattern(call, "GET", pattern);
      this.gets.push(pattern);
    } else if (pattern.readsKeys) {
      checkPattern(call, "BY", pattern);
      this.by = pattern;
    } else this.keepsOrder = true;
  }
}

/** The index of the key that STORE names, or 0. It reads the options as `SortRequest` does, but never fails. */
export function destinationIndex(args: Args): number {
  let found = 0;
  for (let index = 2; index < args.count - 1; index++) {
    const option = args.findOption(index, OPTIONS);
    if (option === "store") found = ++index;
    else if (option === "by" || option === "get") index++;
    else if (option === "limit") index += 2;
  }
  return found;
}
