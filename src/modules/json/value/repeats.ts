import type { Block } from "../../../memory/block.ts";
import type { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { HEADER_BYTES } from "./format.ts";
import { nameHasher, readName, skipMember } from "./names.ts";

/** The last member with each name, by its offset. */
class LastMembers {
  /** Zero is a free slot, since no member is at the start of a buffer. */
  private readonly slots: Int32Array;
  private readonly name = new Bytes();
  private readonly other = new Bytes();

  constructor(
    private readonly block: Block,
    count: number,
  ) {
    this.slots = new Int32Array(2 << (32 - Math.clz32(count)));
  }

  /** Notes the member at `at`, and returns the one noted before with its name, or 0. */
  swap(at: number): number {
    const { slots, block } = this;
    const name = readName(block, at, this.name);
    let slot = nameHasher.hash(name) & (slots.length - 1);
    while (slots[slot] !== 0 && !readName(block, slots[slot], this.other).equals(name)) {
      slot = (slot + 1) & (slots.length - 1);
    }
    const previous = slots[slot];
    slots[slot] = at;
    return previous;
  }
}

/** Leaves each name once in the object that is being built: where it first came, with the value that came last. */
export function dropRepeatedNames(output: ByteBuilder, opened: number, count: number): void {
  const start = opened + HEADER_BYTES;
  const end = output.length;
  const { block } = output;
  const members = new LastMembers(block, count);
  let repeats = 0;
  for (let at = start; at < end; at = skipMember(block, at, true)) if (members.swap(at) !== 0) repeats++;
  if (repeats === 0) return;
  for (let at = start; at < end; at = skipMember(block, at, true)) {
    // From here on, a name's slot holds a member that has been passed, once the name is written.
    const last = members.swap(at);
    if (last >= at) output.append(block, last, skipMember(block, last, true) - last);
  }
  output.block.bytes.copyWithin(start, end, output.length);
  output.length -= end - start;
}
