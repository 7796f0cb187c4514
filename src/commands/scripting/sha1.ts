import { sha1 } from "@noble/hashes/legacy.js";
import { bytesToHex } from "@noble/hashes/utils.js";

export function sha1Hex(text: string): string {
  return bytesToHex(sha1(Buffer.from(text, "latin1")));
}
