import { copyBytes } from "../memory/block.ts";
import { Reply } from "../protocol/reply.ts";

const scratch = new Reply();

/** Moves the short item that was written from `from` on back to `at`: a cursor comes first, but is known last. */
export function moveLastItem(reply: Reply, from: number, at: number): void {
  scratch.length = 0;
  scratch.append(reply.block, from, reply.length - from);
  reply.length = from;
  reply.insertGap(at, scratch.length);
  copyBytes(reply.block, at, scratch.block, 0, scratch.length);
}
