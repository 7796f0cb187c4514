import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import type { KeyVisitor } from "../../engine/key-spec.ts";
import { INT64_MAX } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { NO_WAIT } from "../pops.ts";

const KEYWORDS = ["streams", "count", "group", "block", "noack", "claim", "maxcount", "maxsize"] as const;
export const NO_CLAIM = -1;

const BAD_IDLE_TIME = new ReplyError("ERR min-idle-time is not an integer or out of range");
const NEGATIVE_IDLE_TIME = new ReplyError("ERR min-idle-time must be a positive integer");
const BAD_MAXCOUNT = new ReplyError("ERR MAXCOUNT must be a positive integer");
const BAD_MAXSIZE = new ReplyError("ERR MAXSIZE must be a positive integer");
const SMALL_MAXCOUNT = new ReplyError("ERR MAXCOUNT must be greater than or equal to COUNT");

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
  /** Pending entries that have been idle this long are claimed before new ones are read. */
  minIdleMs = NO_CLAIM;
  /** What is left of MAXCOUNT, and the length that the reply reaches with MAXSIZE. */
  private entriesLeft = Number.POSITIVE_INFINITY;
  private replyLimit = Number.POSITIVE_INFINITY;
  private hasEntries = false;
  keysIndex = 0;
  keyCount = 0;

  /** Whether the reply may take another entry, from a stream that has given `count`. It always takes one. */
  hasRoom(reply: Reply, count: number): boolean {
    return count < this.limit && this.entriesLeft > 0 && (reply.length < this.replyLimit || !this.hasEntries);
  }

  noteEntry(): void {
    this.entriesLeft--;
    this.hasEntries = true;
  }

  parse(call: Call, isForGroup: boolean): void {
    const { args } = call;
    this.limit = Number.POSITIVE_INFINITY;
    this.timeoutMs = NO_WAIT;
    this.groupIndex = 0;
    this.needsAck = true;
    this.minIdleMs = NO_CLAIM;
    this.entriesLeft = this.replyLimit = Number.POSITIVE_INFINITY;
    this.hasEntries = false;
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
        case "claim":
          args.require(++index);
          if (!isForGroup) throw onlyForGroups("CLAIM");
          this.minIdleMs = args.integer(index, BAD_IDLE_TIME);
          if (this.minIdleMs < 0) throw NEGATIVE_IDLE_TIME;
          break;
        case "maxcount":
          this.entriesLeft = args.integerBetween(args.require(++index), 1, INT64_MAX, BAD_MAXCOUNT);
          break;
        case "maxsize":
          this.replyLimit = call.reply.length + args.integerBetween(args.require(++index), 1, INT64_MAX, BAD_MAXSIZE);
          break;
        case "noack":
          if (!isForGroup) throw onlyForGroups("NOACK");
          this.needsAck = false;
      }
    }
  }

  private parseKeys({ args, command }: Call, index: number, isForGroup: boolean): void {
    if ((args.count - index) % 2 !== 0) {
      const hint = `for each stream key an ID${isForGroup ? " or '>'" : ", '+', or '$'"} must be specified.`;
      throw new ReplyError(`ERR Unbalanced '${command.name}' list of streams: ${hint}`);
    }
    if (isForGroup && this.groupIndex === 0) throw new ReplyError("ERR Missing GROUP option for XREADGROUP");
    if (Number.isFinite(this.limit) && this.entriesLeft < this.limit) throw SMALL_MAXCOUNT;
    this.keysIndex = index;
    this.keyCount = (args.count - index) >>> 1;
  }
}
