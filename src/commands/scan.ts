import type { Bytes } from "../memory/bytes.ts";
import { parseInt64 } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../protocol/errors.ts";
import type { Reply } from "../protocol/reply.ts";
import { Glob } from "../structures/glob.ts";

const INVALID_CURSOR = new ReplyError("ERR invalid cursor");
const OPTIONS = ["match", "count", "type", "novalues", "noscores", "withtype"] as const;

/** Reads a cursor. One that we never gave out ends the scan or lands somewhere in it, as in Redis. */
export function readCursor(args: Args, index: number): number {
  const plain = parseInt64(args.at(index)) ?? Number.NaN;
  if (plain < 0) throw INVALID_CURSOR;
  if (typeof plain === "number" && plain >= 0) return plain;
  const text = args.at(index).length <= 32 ? args.text(index) : "";
  const digits = /^\s*[+-]?(\d+)$/.exec(text)?.[1];
  if (!digits || BigInt(digits) >= 2n ** 64n) throw INVALID_CURSOR;
  return Number(digits);
}

/** The options of SCAN, HSCAN, SSCAN and ZSCAN. */
export class ScanOptions {
  count = 10;
  typeName: string | undefined = undefined;
  withValues = true;
  /** Upstash's option for SCAN. */
  withTypes = false;
  private pattern: Glob | undefined = undefined;

  /** `extra` is the option that only this command has. */
  constructor(args: Args, first: number, extra?: "type" | "novalues" | "noscores") {
    for (let index = first; index < args.count; index++) {
      const option = args.option(index, OPTIONS);
      if (option === "match") this.pattern = new Glob(args.at(args.require(++index)));
      else if (option === "count") {
        this.count = args.integer(args.require(++index));
        if (this.count < 1) throw SYNTAX_ERROR;
      } else if (option === "novalues" || option === "noscores") {
        const owner = option === "novalues" ? "HSCAN" : "ZSCAN";
        if (extra !== option) throw new ReplyError(`ERR ${option.toUpperCase()} option can only be used in ${owner}`);
        this.withValues = false;
      } else if (option === "withtype" && extra === "type") this.withTypes = true;
      else if (extra === option) this.typeName = args.text(args.require(++index)).toLowerCase();
      else throw SYNTAX_ERROR;
    }
  }

  get hasPattern(): boolean {
    return this.pattern !== undefined;
  }

  matches(name: Bytes): boolean {
    return this.pattern === undefined || this.pattern.matches(name);
  }
}

/** Starts a scan's reply, whose cursor is known only after its items. Pass the result to `endScanReply`. */
export function beginScanReply(reply: Reply): number {
  reply.array(2);
  return reply.begin();
}

export function endScanReply(reply: Reply, begun: number, cursor: number, itemCount: number): void {
  reply.endArray(begun, itemCount);
  const cursorAt = reply.length;
  reply.decimal(cursor);
  reply.moveLastItem(cursorAt, begun);
}
