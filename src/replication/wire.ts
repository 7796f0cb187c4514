import { Reply } from "../protocol/reply.ts";
import { printable } from "../rdb/damage.ts";

/** The length of the random mark that ends a dump whose size was not known in advance. */
export const EOF_MARK_BYTES = 40;
/** Both sides keep a link alive, and look for timeouts, this often. */
export const BEAT_MS = 1000;

/** An error reply for the log and INFO, without the passwords or data that it may repeat. */
export function printableError(reply: string): string {
  return printable(reply.replace(/, with args beginning with.*/s, ""));
}

/** The characters of the words are bytes. */
export function encodeRequest(...words: (string | number)[]): Buffer {
  const output = new Reply();
  output.texts(words.map(String));
  return output.block.bytes.subarray(0, output.length);
}
