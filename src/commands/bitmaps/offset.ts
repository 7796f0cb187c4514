import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { MAX_STRING_BYTES } from "../../engine/settings.ts";
import { Bytes } from "../../memory/bytes.ts";
import { parseInt64 } from "../../memory/integers.ts";
import { ReplyError } from "../../protocol/errors.ts";

export const command = family("bitmap", "bitmap");

/** What a missing key reads as. */
export const NO_BITS = new Bytes();

const BAD_OFFSET = new ReplyError("ERR bit offset is not an integer or out of range");
const NUMBER_SIGN = 0x23;
/** Scratch, which spares BITFIELD a view for each offset. */
const digits = new Bytes();

/** Reads a bit offset. With a `fieldWidth`, "#3" means the fourth field of that width. */
export function readBitOffset({ args, engine, client }: Call, index: number, fieldWidth = 0): number {
  const text = args.at(index);
  const isIndex = fieldWidth > 0 && text.length > 0 && text.at(0) === NUMBER_SIGN;
  const number = parseInt64(isIndex ? digits.point(text.block, text.start + 1, text.length - 1) : text);
  if (typeof number !== "number" || number < 0) throw BAD_OFFSET;
  const offset = isIndex ? number * fieldWidth : number;
  if (offset >= (client.isInternal ? MAX_STRING_BYTES : engine.networking.maxBulkBytes) * 8) throw BAD_OFFSET;
  return offset;
}
