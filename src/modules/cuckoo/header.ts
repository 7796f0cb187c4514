/*
 * What describes a cuckoo filter, as the first chunk of RedisBloom's CF.SCANDUMP does:
 *
 *   | items: 8 | buckets of the first table: 8 | deletions: 8 | tables: 8 | bucket size: 2 | iterations: 2 | expansion: 2 |
 */
import { Bytes } from "../../memory/bytes.ts";
import { clamp, readUint64, writeUint64 } from "../sketch/fields.ts";
import { MAX_EXPANSION } from "../sketch/setting-kinds.ts";
import { MAX_BUCKET_SIZE } from "./settings.ts";

export const HEADER_BYTES = 38;
export const MAX_TABLES = 65535;

enum Offset {
  items = 0,
  buckets = 8,
  deletions = 16,
  tables = 24,
  bucketSize = 32,
  maxIterations = 34,
  expansion = 36,
}

export interface CuckooShape {
  readonly capacity: number;
  readonly bucketSize: number;
  readonly maxIterations: number;
  readonly expansion: number;
}

type Fields = Record<keyof typeof Offset, number>;

/** 0 stays 0. */
function powerOfTwoFrom(value: number): number {
  return value <= 1 ? value : 2 ** (32 - Math.clz32(value - 1));
}

/** A view of a header. */
export class Header {
  constructor(readonly bytes = new Bytes()) {}

  static of(fields: Fields): Header {
    const header = new Header(Bytes.from(Buffer.alloc(HEADER_BYTES)));
    const { block } = header.bytes;
    for (const name of ["items", "buckets", "deletions", "tables"] as const) {
      writeUint64(block, Offset[name], Math.min(fields[name], 2 ** 63));
    }
    for (const name of ["bucketSize", "maxIterations", "expansion"] as const) {
      block.view.setUint16(Offset[name], clamp(fields[name], 16), true);
    }
    return header;
  }

  static ofShape({ capacity, bucketSize, maxIterations, expansion }: CuckooShape): Header {
    const buckets = powerOfTwoFrom(Math.floor(capacity / bucketSize));
    const sizes = { buckets, bucketSize, maxIterations, expansion: powerOfTwoFrom(expansion) };
    return Header.of({ items: 0, deletions: 0, tables: 1, ...sizes });
  }

  get items(): number {
    return this.wide(Offset.items);
  }

  set items(count: number) {
    writeUint64(this.bytes.block, this.bytes.start + Offset.items, count);
  }

  /** Since the last compaction. */
  get deletions(): number {
    return this.wide(Offset.deletions);
  }

  set deletions(count: number) {
    writeUint64(this.bytes.block, this.bytes.start + Offset.deletions, count);
  }

  get tables(): number {
    return this.narrow(Offset.tables);
  }

  set tables(count: number) {
    writeUint64(this.bytes.block, this.bytes.start + Offset.tables, count);
  }

  get buckets(): number {
    return this.wide(Offset.buckets);
  }

  get bucketSize(): number {
    return this.narrow(Offset.bucketSize);
  }

  get maxIterations(): number {
    return this.narrow(Offset.maxIterations);
  }

  get expansion(): number {
    return this.narrow(Offset.expansion);
  }

  /** Whether bytes from outside describe a filter, whatever its size. */
  get isValid(): boolean {
    const { buckets, bucketSize, expansion } = this;
    const tables = this.wide(Offset.tables);
    const hasTables = tables >= 1 && tables <= (expansion === 0 ? 1 : MAX_TABLES);
    const hasBuckets = buckets >= 1 && powerOfTwoFrom(buckets) === buckets;
    const hasBucketSize = bucketSize >= 1 && bucketSize <= MAX_BUCKET_SIZE;
    const hasExpansion = expansion <= MAX_EXPANSION && powerOfTwoFrom(expansion) === expansion;
    const hasCounts = this.items + this.deletions <= Number.MAX_SAFE_INTEGER;
    return hasTables && hasBuckets && hasBucketSize && hasExpansion && hasCounts && this.maxIterations >= 1;
  }

  get tableSizes(): number[] {
    return Array.from({ length: this.tables }, (_, index) => this.bucketsOf(index) * this.bucketSize);
  }

  bucketsOf(table: number): number {
    return this.buckets * this.expansion ** table;
  }

  private wide(offset: Offset): number {
    return readUint64(this.bytes.block, this.bytes.start + offset);
  }

  private narrow(offset: Offset): number {
    return this.bytes.block.view.getUint16(this.bytes.start + offset, true);
  }
}
