import { allocateBlock } from "../../memory/block.ts";
import type { Int64 } from "../../memory/integers.ts";
import type { StringValue } from "../string.ts";
import { estimate } from "./estimate.ts";
import { REGISTER_COUNT, REGISTER_VALUES } from "./format.ts";
import { isDense, markStale, mergeInto, raise, storeDense } from "./hyperloglog.ts";
import { RegisterSet } from "./register-set.ts";

const LANES = 4;

/** The highest registers of several values. While all are sparse, it visits only the registers that they raised. */
export class Union {
  private hasDense = false;
  private readonly registers = allocateBlock(REGISTER_COUNT);
  private readonly raised = new RegisterSet();
  /** A tally for each byte of a word, so that equal neighbours do not queue on one cell. */
  private readonly tallies = new Int32Array(LANES * REGISTER_VALUES);

  clear(): void {
    this.hasDense = false;
    this.registers.bytes.fill(0);
    this.raised.clear();
  }

  /** Returns false if the value is corrupt. */
  add(string: StringValue): boolean {
    this.hasDense ||= isDense(string);
    return mergeInto(this.registers, string, this.raised);
  }

  /** Says that the target of `storeIn` has what was added so far. The union cannot be counted afterwards. */
  markStored(): void {
    this.raised.clear();
  }

  storeIn(string: StringValue, sparseMaxBytes: number): void {
    const { registers, raised } = this;
    if (this.hasDense) storeDense(string, registers);
    else {
      for (let index = raised.next(0); index < REGISTER_COUNT; index = raised.next(index + 1)) {
        raise(string, index, registers.bytes[index], sparseMaxBytes);
      }
    }
    markStale(string);
  }

  count(): Int64 {
    this.tallies.fill(0);
    if (this.hasDense) this.tallyAll();
    else this.tallyRaised();
    return estimate(this.tallies);
  }

  private tallyRaised(): void {
    const { registers, raised, tallies } = this;
    let zeros = REGISTER_COUNT;
    for (let index = raised.next(0); index < REGISTER_COUNT; index = raised.next(index + 1), zeros--) {
      tallies[registers.bytes[index]]++;
    }
    tallies[0] = zeros;
  }

  private tallyAll(): void {
    const { tallies } = this;
    const { view } = this.registers;
    for (let index = 0; index < REGISTER_COUNT; index += LANES) {
      const word = view.getInt32(index, true);
      tallies[word & 0xff]++;
      tallies[REGISTER_VALUES + ((word >>> 8) & 0xff)]++;
      tallies[2 * REGISTER_VALUES + ((word >>> 16) & 0xff)]++;
      tallies[3 * REGISTER_VALUES + (word >>> 24)]++;
    }
    for (let at = REGISTER_VALUES; at < tallies.length; at++) tallies[at % REGISTER_VALUES] += tallies[at];
  }
}
