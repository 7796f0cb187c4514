import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import type { KeyVisitor } from "../../engine/key-spec.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";

const KEYWORDS = ["streams", "count", "group", "block", "noack"] as const;
export const NO_WAIT = -1;

function onlyForGroups(option: string): ReplyError {
  return new ReplyError(`ERR The ${option} option is only supported by XREADGROUP. You called XREAD instead.`);
}

/** Steps over the options, since a group or a consumer may itself be called "streams". */
export function visitStreamKeys(args: Args, visit: KeyVisitor): void {
  let index = 1;
  while (index < args.count && !args.is(index, "streams")) {
    index += args.is(index, "group") ? 3 : args.is(index, "noack") ? 1 : 2;
  }
  const wordCount = args.count - index - 1;
  if (wordCount % 2 === 0) for (let key = 1; key <= wordCount / 2; key++) visit(index + key, "RO access");
}

/** The options of XREAD and XREADGROUP. One is reused for every request. */
export class ReadOptions {
  limit = Number.POSITIVE_INFINITY;
  timeoutMs = NO_WAIT;
  /** The argument that names the group, which the consumer follows. */
  groupIndex = 0;
  needsAck = true;
  keysIndex = 0;
  keyCount = 0;

  parse(call: Call, isForGroup: boolean): void {
    const { args } = call;
    this.limit = Number.POSITIVE_INFINITY;
    this.timeoutMs = NO_WAIT;
    this.groupIndex = 0;
    this.needsAck = true;
    for (let index = 1; ; index++) {
      switch (args.option(index, KEYWORDS)) {
        case "streams":
          return this.parseKeys(call, args.require(index + 1), isForGroup);
        case "count": {
          const count = args.integer(args.require(++index));
          this.limit = count > 0 ? count : Number.POSITIVE_INFINITY;
          break;
        }
        case "group":
          if (index + 2 >= args.count) throw SYNTAX_ERROR;
          if (!isForGroup) throw onlyForGroups("GROUP");
          this.groupIndex = index + 1;
          index += 2;
          break;
        case "block":
          this.timeoutMs = readTimeoutMs(call, args.require(++index), "milliseconds");
          break;
        case "noack":
          if (!isForGroup) throw onlyForGroups("NOACK");
          this.needsAck = false;
      }
    }
  }

  private parseKeys({ args, command }: Call, index: number, isForGroup: boolean): void {
    if ((args.count - index) % 2 !== 0) {
      const hint = `for each stream key an ID or '${isForGroup ? ">" : "$"}' must be specified.`;
      throw new ReplyError(`ERR Unbalanced '${command.name}' list of streams: ${hint}`);
    }
    if (isForGroup && this.groupIndex === 0) throw new ReplyError("ERR Missing GROUP option for XREADGROUP");
    this.keysIndex = index;
    this.keyCount = (args.count - index) >>> 1;
  }
}
