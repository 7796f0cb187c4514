// The sweep's data is unlike that of the other suites on purpose: longer keys, members and values, and real-valued scores.
import type { Command } from "../test/support/resp.ts";
import { requestsOf } from "./load.ts";
import type { Fill, Workload } from "./suite.ts";
import { between, random, sequence, shuffled } from "./template.ts";

export const VALUE = '{"sku":"A-1040","qty":3,"gift":false}';

/** Many keys of one type and size. Slots move in step, so two requests of one row name the same key and member. */
export class Dataset {
  readonly key: string;
  /** A different key of the set, with the same members. */
  readonly other: string;
  /** A key beside `key` that the row may overwrite. */
  readonly target: string;
  readonly memberNumber: string;
  readonly member: string;
  readonly anyMember: string;
  readonly newMember = `usr_${random(1e9)}_new0`;
  readonly index: string;
  readonly fills: Fill[] = [];

  /** The counts must be coprime, so that stepping through both visits every pair. */
  constructor(
    readonly size: "small" | "large",
    type: string,
    readonly keyCount = size === "small" ? 49_999 : 199,
    readonly memberCount = size === "small" ? 10 : 1000,
  ) {
    const keyOf = (slot: string, suffix = "v2"): string => `shop:eu-west:${type}-${size}:${slot}:${suffix}`;
    this.key = keyOf(shuffled(keyCount));
    this.other = keyOf(sequence(keyCount));
    this.target = keyOf(shuffled(keyCount), "out");
    this.memberNumber = shuffled(memberCount);
    this.member = `usr_${this.memberNumber}_a7f3`;
    this.anyMember = `usr_${random(memberCount)}_a7f3`;
    this.index = size === "small" ? between(0, 9) : between(100, 999);
  }

  fillMembers(send: Command): this {
    this.fills.push({ send, count: this.keyCount * this.memberCount });
    return this;
  }

  fillKeys(send: Command): this {
    this.fills.push({ send, count: this.keyCount });
    return this;
  }

  /** A row that is named after its commands. One that takes data away also puts it back, so sizes hold. */
  row(send: Command | Command[], note = "", load: Partial<Workload> = {}): Workload {
    const names = requestsOf(send).map(([name]) => name);
    const name = `${[names.join(" + "), note].join(" ").trim()}, ${this.size}`;
    return { name, send, preload: this.fills, ...load };
  }

  /** A row whose command reads a whole value. Fewer connections keep a round short. */
  wholeRow(send: Command | Command[], note = ""): Workload {
    return this.row(send, note, this.size === "large" ? { connections: 4 } : {});
  }
}

export const SIZES = ["small", "large"] as const;
