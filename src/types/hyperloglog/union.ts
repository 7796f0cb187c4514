import type { Int64 } from "../../memory/integers.ts";
import type { StringValue } from "../string.ts";
import { emptyUnpacked, type Unpacked } from "./dense.ts";
import { estimate } from "./estimate.ts";
import { REGISTER_COUNT, REGISTER_VALUES } from "./format.ts";
import { isDense, markStale, mergeInto, raise, storeDense } from "./hyperloglog.ts";
import { RegisterSet } from "./register-set.ts";
import { Bookmark, mergeSparse } from "./sparse.ts";

/** The highest registers of several values. While all are sparse, it visits only the registers that they raised. */
export class Union {
  private readonly registers = new Uint8Array(REGISTER_COUNT);
  private readonly raised = new RegisterSet();
  /** It takes over from `registers` at the first dense value. */
  private unpacked: Unpacked | undefined = undefined;
  private hasSparse = false;
  private readonly tally = new Int32Array(REGISTER_VALUES);

  clear(): void {
    if (this.hasSparse) {
      this.registers.fill(0);
      this.raised.clear();
    }
    this.unpacked = undefined;
    this.hasSparse = false;
  }

  /** Returns false if the value is corrupt. */
  add(string: StringValue): boolean {
    if (this.unpacked === undefined && isDense(string)) {
      this.unpacked = emptyUnpacked();
      if (this.hasSparse) this.unpacked.registers.set(this.registers);
    }
    if (this.unpacked !== undefined) return mergeInto(this.unpacked, string);
    this.hasSparse = true;
    return mergeSparse(string.bytes, this.registers, this.raised);
  }

  /** Says that the target of `storeIn` has what was added so far. The union cannot be counted afterwards. */
  markStored(): void {
    if (this.hasSparse) this.raised.clear();
  }

  storeIn(string: StringValue, sparseMaxBytes: number): void {
    const { registers, raised, unpacked } = this;
    if (unpacked !== undefined) storeDense(string, unpacked);
    else {
      const bookmark = new Bookmark();
      for (let index = raised.next(0); index < REGISTER_COUNT; index = raised.next(index + 1)) {
        raise(string, index, registers[index], sparseMaxBytes, bookmark);
      }
    }
    markStale(string);
  }

  count(): Int64 {
    this.tally.fill(0);
    if (this.unpacked !== undefined) this.unpacked.tally(this.tally);
    else this.tallyRaised();
    return estimate(this.tally);
  }

  private tallyRaised(): void {
    const { registers, raised, tally } = this;
    let zeros = REGISTER_COUNT;
    for (let index = raised.next(0); index < REGISTER_COUNT; index = raised.next(index + 1), zeros--) {
      tally[registers[index]]++;
    }
    tally[0] = zeros;
  }
}
