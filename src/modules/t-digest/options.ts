import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { required } from "../sketch/commands.ts";
import { TDigest, type TDigestValue } from "./digest.ts";

export const command = family("tdigest", "tdigest");

export function refusal(text: string): ReplyError {
  return new ReplyError(`ERR T-Digest: ${text}`);
}

const MISSING = refusal("key does not exist");
const BAD_COMPRESSION = refusal("error parsing compression parameter");

export function readDigest({ db }: Call, key: Bytes): TDigestValue {
  return required(db.read(key, TDigest), MISSING).open();
}

export function updateDigest({ db }: Call, key: Bytes): TDigestValue {
  return required(db.update(key, TDigest), MISSING).open();
}

export function readCompression(args: Args, index: number): number {
  const compression = args.integer(index, BAD_COMPRESSION);
  if (compression <= 0) throw refusal("compression parameter needs to be a positive integer");
  return compression;
}
