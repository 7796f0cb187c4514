import type { Bytes } from "../../memory/bytes.ts";
import { prefixedSize, writePrefixed } from "../../memory/prefixed.ts";
import { DamageError } from "../../rdb/damage.ts";
import { FIELD_DEADLINES_VERSION, PORTABLE_VERSION, RdbType, VALKEY_TIMED_HASH } from "../../rdb/format.ts";
import { Item } from "../../rdb/item.ts";
import { type PackedReader, ZipmapReader } from "../../rdb/packed.ts";
import type { Codec } from "../codec.ts";
import { CollectionDecoder, counted, repeated, single } from "../collection-decoder.ts";
import type { HashValue } from "../hash.ts";
import type { Packing } from "../packing.ts";
import { findNext, pourNext } from "./codecs.ts";
import { MAX_PACKED_FIELDS, MEMBERS_HEADER, NOWHERE, type Place } from "./members.ts";
import { NEVER, Part } from "./record.ts";

const MAX_DEADLINE_MS = 2 ** 48 - 1;

/** For a field without a deadline. */
function packHashField(packing: Packing, field: Bytes, value: Bytes): boolean {
  const { block } = packing;
  const sizeBytes = prefixedSize(field.length) + prefixedSize(value.length);
  if (!packing.hasRoom(sizeBytes, MAX_PACKED_FIELDS) || !packing.isSurelyNew(field)) return false;
  return packing.took(writePrefixed(block, writePrefixed(block, packing.end, field), value));
}

class HashDecoder extends CollectionDecoder<HashValue> {
  private readonly third = new Item();
  private readonly zipmap = new ZipmapReader();
  private earliestDeadlineMs = 0;
  private readonly readEarliest = (): void => {
    this.earliestDeadlineMs = this.input.int64();
  };
  protected readonly header = MEMBERS_HEADER;
  protected readonly layouts = {
    [RdbType.hash]: counted(() => this.readPair().add(NEVER)),
    [RdbType.hashZipmap]: single(() => this.readRun(this.zipmap)),
    [RdbType.hashZiplist]: single(() => this.readRun(this.ziplist)),
    [RdbType.hashListpack]: single(() => this.readRun(this.listpack)),
    [RdbType.candidateTimedHash]: counted(() => this.readTimedField(0)),
    [RdbType.candidateTimedHashListpack]: single(() => this.readTimedRun()),
    [RdbType.timedHash]: counted(() => this.readTimedField(this.earliestDeadlineMs - 1), this.readEarliest),
    [RdbType.timedHashListpack]: single(() => this.readTimedRun(), this.readEarliest),
    [VALKEY_TIMED_HASH]: counted(() => this.readValkeyField()),
  };

  private readPair(): this {
    this.input.string(this.first);
    this.input.string(this.second);
    return this;
  }

  private readRun(reader: PackedReader): void {
    for (this.openRun(reader); reader.next(this.first); this.add(NEVER)) reader.expect(this.second);
  }

  private readTimedRun(): void {
    const { listpack } = this;
    for (this.openRun(listpack); listpack.next(this.first); ) {
      listpack.expect(this.second);
      const deadlineMs = listpack.expect(this.third).number();
      this.add(deadlineMs === 0 ? NEVER : checked(deadlineMs));
    }
  }

  private readTimedField(baseMs: number): void {
    const distanceMs = this.input.length();
    this.readPair().add(distanceMs === 0 ? NEVER : checked(Math.max(1, baseMs + distanceMs)));
  }

  private readValkeyField(): void {
    const deadlineMs = this.readPair().input.int64();
    this.add(deadlineMs === -1 ? NEVER : Math.min(Math.max(1, deadlineMs), MAX_DEADLINE_MS));
  }

  private add(deadlineMs: number): void {
    const [field, value] = [this.first.bytes(), this.second.bytes()];
    if (this.view === undefined && deadlineMs === NEVER && packHashField(this.packing, field, value)) return;
    const hash = this.opened();
    // A packed hash can outgrow the packing, and searching it for each field would take quadratic time.
    const isSurelyNew = hash.members.isPacked && this.packing.isSurelyNew(field);
    if (!isSurelyNew && hash.members.find(field) !== NOWHERE) throw repeated(field);
    hash.setAt(NOWHERE, field, value, deadlineMs);
  }
}

function checked(deadlineMs: number): number {
  if (Number.isInteger(deadlineMs) && deadlineMs >= 0 && deadlineMs <= MAX_DEADLINE_MS) return deadlineMs;
  throw new DamageError("a hash field with an impossible deadline");
}

/** Deadlines are written as distances from `baseMs`. */
interface TimedCursor {
  readonly baseMs: number;
  readonly position: number;
}

export const hashCodec: Codec<HashValue, number | TimedCursor> = {
  forms: [
    RdbType.hash,
    RdbType.hashZipmap,
    RdbType.hashZiplist,
    RdbType.hashListpack,
    RdbType.candidateTimedHash,
    RdbType.candidateTimedHashListpack,
    RdbType.timedHash,
    RdbType.timedHashListpack,
    VALKEY_TIMED_HASH,
  ],
  versions: [PORTABLE_VERSION, FIELD_DEADLINES_VERSION],
  createDecoder: (input, target, type) => new HashDecoder(input, target, type),
  rdbType: (hash) => (hash.mayHaveDeadlines && hash.earliestDeadlineMs !== NEVER ? RdbType.timedHash : RdbType.hash),
  begin(hash, output, rdbType) {
    if (rdbType === RdbType.hash) {
      output.count(hash.size);
      return 0;
    }
    // Zero would read as no deadline.
    const baseMs = Math.max(hash.earliestDeadlineMs, 1);
    output.int64(baseMs).count(hash.size);
    return { baseMs, position: 0 };
  },
  resume(hash, output, cursor) {
    const { members } = hash;
    const isTimed = typeof cursor === "object";
    if (!isTimed && !hash.mayHaveDeadlines) return pourNext(members, Part.both, output, cursor);
    const found: Place[] = [];
    const position = findNext(members, isTimed ? cursor.position : cursor, found);
    for (const place of found) {
      const deadlineMs = Math.max(hash.deadlineAt(place), 1);
      if (deadlineMs < (isTimed ? cursor.baseMs : NEVER)) throw new Error("a hash has lost track of its deadlines");
      if (isTimed) output.count(deadlineMs === NEVER ? 0 : deadlineMs - cursor.baseMs + 1);
      output.string(members.nameAt(place)).string(hash.valueAt(place));
    }
    return isTimed && position !== undefined ? { baseMs: cursor.baseMs, position } : position;
  },
};
