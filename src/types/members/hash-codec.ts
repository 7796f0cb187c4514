import type { Bytes } from "../../memory/bytes.ts";
import { fingerprintOf, MAX_NAME_BYTES, writeName } from "../../memory/field-names.ts";
import { prefixedSize, writePrefixed } from "../../memory/prefixed.ts";
import { DamageError } from "../../rdb/damage.ts";
import { FIELD_DEADLINES_VERSION, PORTABLE_VERSION, RdbType, VALKEY_TIMED_HASH } from "../../rdb/format.ts";
import { MAX_TEMPLATE_FIELDS } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import { type PackedReader, ZipmapReader } from "../../rdb/packed.ts";
import type { Codec } from "../codec.ts";
import { counted, repeated, single } from "../collection-decoder.ts";
import type { HashValue } from "../hash.ts";
import type { Packing } from "../packing.ts";
import { findNext, MembersDecoder, pourNext } from "./codecs.ts";
import { NOWHERE, type Place } from "./members.ts";
import { MAX_PACKED_FIELDS } from "./packed.ts";
import { NEVER, Part } from "./record.ts";

const MAX_DEADLINE_MS = 2 ** 48 - 1;

/** How a hash that brings its own template lists the fields. */
enum TemplateFormat {
  listpack,
  strings,
}

/** For a field without a deadline. */
function packHashField(packing: Packing, field: Bytes, value: Bytes): boolean {
  const { block } = packing;
  const sizeBytes = prefixedSize(field.length) + prefixedSize(value.length);
  if (field.length > MAX_NAME_BYTES || !packing.hasRoom(sizeBytes, MAX_PACKED_FIELDS)) return false;
  const fingerprint = fingerprintOf(field);
  if (!packing.isSurelyNew(field, fingerprint)) return false;
  const nameEnd = writeName(block, packing.end, field, packing.fieldNames.codeFor(field, fingerprint));
  return packing.took(writePrefixed(block, nameEnd, value));
}

class HashDecoder extends MembersDecoder<HashValue> {
  private readonly third = new Item();
  private readonly zipmap = new ZipmapReader();
  private earliestDeadlineMs = 0;
  private readonly readEarliest = (): void => {
    this.earliestDeadlineMs = this.input.int64();
  };
  /** The fields of a hash that stores only its values, and how many of those have been read. */
  private template: readonly Bytes[] = [];
  private valueCount = 0;
  protected readonly layouts = {
    [RdbType.hash]: counted(() => this.readPair().add(NEVER)),
    [RdbType.hashZipmap]: single(() => this.readRun(this.zipmap)),
    [RdbType.hashZiplist]: single(() => this.readRun(this.ziplist)),
    [RdbType.hashListpack]: single(() => this.readRun(this.listpack)),
    [RdbType.candidateTimedHash]: counted(() => this.readTimedField(0)),
    [RdbType.candidateTimedHashListpack]: single(() => this.readTimedRun()),
    [RdbType.timedHash]: counted(() => this.readTimedField(this.earliestDeadlineMs - 1), this.readEarliest),
    [RdbType.timedHashListpack]: single(() => this.readTimedRun(), this.readEarliest),
    [RdbType.templateListpack]: single(
      () => this.readValueRun(false),
      () => this.useTemplate(this.readOwnTemplate()),
    ),
    [RdbType.templateListpackById]: single(() => this.readValueRun(true)),
    [RdbType.templateHash]: {
      readHead: () => this.useTemplate(this.readOwnTemplate()),
      readPart: () => this.readValue(),
    },
    [RdbType.templateHashById]: {
      readHead: () => this.useTemplate(this.input.hashTemplates.get(this.input.length())),
      readPart: () => this.readValue(),
    },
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

  /** Returns its number of fields. */
  private useTemplate(template: readonly Bytes[] | undefined): number {
    if (!template?.length) throw new DamageError("a hash without its template");
    this.template = template;
    this.valueCount = 0;
    return template.length;
  }

  private readOwnTemplate(): Bytes[] {
    const format = this.input.length();
    if (format === TemplateFormat.strings) return this.input.templateFields(this.first);
    if (format !== TemplateFormat.listpack) throw new DamageError("a hash template of an unknown format");
    const fields: Bytes[] = [];
    for (this.openRun(this.listpack); this.listpack.next(this.first); ) {
      if (fields.push(this.first.bytes().copy()) > MAX_TEMPLATE_FIELDS) throw this.listpack.damage();
    }
    return fields;
  }

  /** The run starts with the template's number, which means nothing outside a file. */
  private readValueRun(refersToFile: boolean): void {
    const { listpack } = this;
    this.openRun(listpack);
    const number = listpack.expect(this.first).number();
    if (refersToFile) this.useTemplate(this.input.hashTemplates.get(number));
    for (const field of this.template) this.addField(field, listpack.expect(this.second).bytes(), NEVER);
    if (listpack.next(this.second)) throw listpack.damage();
  }

  private readValue(): void {
    const value = this.input.string(this.second).bytes();
    this.addField(this.template[this.valueCount++], value, NEVER);
  }

  private add(deadlineMs: number): void {
    this.addField(this.first.bytes(), this.second.bytes(), deadlineMs);
  }

  private addField(field: Bytes, value: Bytes, deadlineMs: number): void {
    if (this.view === undefined && deadlineMs === NEVER) {
      if (this.partCount > MAX_PACKED_FIELDS ? this.stage(field, value) : packHashField(this.packing, field, value))
        return;
    }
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

/** Deadlines are written as distances from `baseMs`. If that is 0, they follow their values whole, as Valkey's do. */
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
    RdbType.templateListpack,
    RdbType.templateListpackById,
    RdbType.templateHash,
    RdbType.templateHashById,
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
    if (rdbType === VALKEY_TIMED_HASH) {
      output.count(hash.size);
      return { baseMs: 0, position: 0 };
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
      if (isTimed && cursor.baseMs > 0) output.count(deadlineMs === NEVER ? 0 : deadlineMs - cursor.baseMs + 1);
      output.string(members.nameAt(place)).string(hash.valueAt(place));
      if (isTimed && cursor.baseMs === 0) output.int64(deadlineMs === NEVER ? -1 : deadlineMs);
    }
    return isTimed && position !== undefined ? { baseMs: cursor.baseMs, position } : position;
  },
};
