import { isAtLeast } from "../../support/info.ts";
import { Random } from "../../support/random.ts";
import type { Argument } from "../../support/resp.ts";

export const INT64_EDGES = ["9223372036854775807", "9223372036854775806", "-9223372036854775808"];
export const BAD_NUMBERS = ["9223372036854775808", "-9223372036854775809", "+1", "01", "-0", " 1", "1 ", "1x", "-"];
const LARGE_INTEGERS = ["2147483648", "-2147483649", "4294967296", "9007199254740991", "-9007199254740993"];
const WORDS = ["a", "b", "ab", "abc", "hello", "Hello World", "", "\0", "\xff\xfe", "a\r\nb", "\xc3\xa9"];
const GLOB_PARTS = ["*", "*", "*", "?", "k", "s", ":", "0", "1", "[a-k]", "[^k]", "[0-2]", "[z-a]", "\\*", "[", "\\"];

/** Times to live end before 2070 and absolute deadlines begin in 2100, so a deadline shows how it was set. */
export const FIRST_ABSOLUTE_DEADLINE_S = 4_102_444_800;
const TTL_STEP_S = 1000;

/** Random arguments. */
export class Generator extends Random {
  /** The keys that the current family prefers, so that its values last long enough to grow. */
  homeKeys: readonly string[] = [];
  private readonly ttlSteps = new Set<number>();

  constructor(
    seed: number,
    private readonly oracleVersion: string,
    readonly keys: readonly string[],
    /** Those that the run uses. */
    readonly modules: readonly string[] = [],
  ) {
    super(seed);
  }

  /** Whether the oracle is at least this version. */
  has(version: string): boolean {
    return isAtLeast(this.oracleVersion, version);
  }

  /** Redis 8.0 to 8.6 refuse hexadecimal and leading spaces in score bounds and SORT's weights. 7.4 and 8.8 take them. */
  get hasStrictFloats(): boolean {
    return this.has("8.0") && !this.has("8.8");
  }

  key(): string {
    return this.pick(this.homeKeys.length > 0 && this.chance(0.85) ? this.homeKeys : this.keys);
  }

  someKeys(max = 3): string[] {
    return this.many(1, max, () => this.key());
  }

  /** A string, likely to recur: a word, a number or a near miss, and at times long or binary. */
  value(): string {
    if (this.chance(0.1)) return this.bytes(this.int(1, this.pick([12, 70, 300])));
    if (this.chance(0.05)) return this.pick(BAD_NUMBERS);
    return this.chance(0.4) ? this.integer() : this.pick(WORDS);
  }

  /** A valid 64-bit integer, mostly small. */
  integer(): string {
    return this.chance(0.85) ? String(this.int(-20, 20)) : this.pick([...INT64_EDGES, ...LARGE_INTEGERS]);
  }

  /** A position counted from either end, mostly near it. */
  index(): number {
    return this.chance(0.85) ? this.int(-8, 8) : this.int(-400, 400);
  }

  /** A number that binary and decimal both hold exactly, so that sums are the same on every processor. */
  exactFloat(): string {
    return String(this.int(-400, 400) / 8);
  }

  glob(): string {
    return this.many(1, 4, () => this.pick(GLOB_PARTS)).join("");
  }

  /** The arguments, half of the time: `...g.maybe("COUNT", 3)`. */
  maybe(...args: Argument[]): Argument[] {
    return this.chance(0.5) ? args : [];
  }

  /** One of the words, or none: `...g.maybeOneOf("NX", "XX")`. */
  maybeOneOf(...words: string[]): Argument[] {
    return this.maybe(this.pick(words));
  }

  /** A time to live that outlasts the run and is far from every other, so that timing never decides a reply. */
  ttlSeconds(): number {
    if (this.ttlSteps.size > 100_000) this.ttlSteps.clear();
    const steps = this.int(100, 1_000_000);
    if (this.ttlSteps.has(steps)) return this.ttlSeconds();
    this.ttlSteps.add(steps);
    return steps * TTL_STEP_S;
  }

  ttlMs(): number {
    return this.ttlSeconds() * 1000;
  }

  /** A Unix time far ahead, or at times long past. */
  deadlineSeconds(): number {
    return this.chance(0.1) ? this.int(1, 1000) : FIRST_ABSOLUTE_DEADLINE_S + this.int(0, 5);
  }

  deadlineMs(): number {
    return this.deadlineSeconds() * 1000 + this.pick([0, 1, 499, 500, 999]);
  }

  /** EX, PX, EXAT or PXAT with its number. */
  expiryOption(): Argument[] {
    return this.pick([
      () => ["EX", this.ttlSeconds()],
      () => ["PX", this.ttlMs()],
      () => ["EXAT", this.deadlineSeconds()],
      () => ["PXAT", this.deadlineMs()],
    ])();
  }
}
