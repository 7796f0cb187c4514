import type { Entry } from "../../../keyspace/entry.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { parseDouble } from "../../../memory/doubles.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { Hash, type HashValue, NEVER } from "../../../types/hash.ts";
import type { FieldValue } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import type { Value } from "../values.ts";
import { JsonDocument } from "./json.ts";

/** A key that an index covers. It may be read until another key is opened. */
export interface StoredDocument {
  readonly key: Bytes;
  /** What an index reads. `name` is `path` as bytes, and `into` takes a view of a hash's value. */
  read(path: string, name: Bytes, into: Bytes): FieldValue | undefined;
  /** When the next field of a hash expires, or Infinity. */
  readonly earliestDeadlineMs: number;
  /**
   * What RETURN and LOAD give: the field of the schema with this name, or else the field of the hash or the JSON path,
   * or the key for "__key". A NUMERIC field is a number. With `allMatches`, as in dialect 3, a path gives `JsonMatches`.
   */
  load(name: string, allMatches: boolean): Value | undefined;
  /** All the fields of a hash but the language, score and payload, or "$" for JSON. */
  loadAll(allMatches: boolean): [name: string, value: Value][];
  readonly payload: string | undefined;
}

export class HashDocument implements StoredDocument {
  constructor(
    readonly key: Bytes,
    readonly hash: HashValue,
    private readonly schema: Schema,
  ) {}

  get payload(): string | undefined {
    const { payloadField } = this.schema;
    return payloadField === undefined ? undefined : this.hash.get(Bytes.from(payloadField))?.toString();
  }

  get hasHiddenFields(): boolean {
    const { languageField, scoreField, payloadField } = this.schema;
    return this.hash.mayHaveExpired || (languageField ?? scoreField ?? payloadField) !== undefined;
  }

  /** What `loadAll` gives, for a hash with no hidden fields. */
  writeAll(reply: Reply): void {
    reply.map(this.hash.size);
    this.hash.walk((field, value) => {
      reply.bulk(field);
      reply.bulk(value);
    });
  }

  read(_path: string, name: Bytes, into: Bytes): Bytes | undefined {
    const value = this.hash.get(name);
    return value && into.point(value.block, value.start, value.length);
  }

  get earliestDeadlineMs(): number {
    const { hash } = this;
    const { expiredBeforeMs } = hash.cell;
    let earliestMs = hash.earliestDeadlineMs;
    if (earliestMs < expiredBeforeMs) {
      earliestMs = NEVER;
      hash.walk((_field, _value, deadlineMs) => {
        if (deadlineMs >= expiredBeforeMs) earliestMs = Math.min(earliestMs, deadlineMs);
      });
    }
    return earliestMs === NEVER ? Infinity : earliestMs;
  }

  load(name: string): Value | undefined {
    const field = this.schema.field(name);
    const value = this.hash.get(field?.pathBytes ?? Bytes.from(name));
    if (value === undefined) return name === "__key" ? this.key.toString() : undefined;
    const number = field?.type.name === "NUMERIC" ? parseDouble(value) : Number.NaN;
    return Number.isNaN(number) ? value.toString() : number;
  }

  loadAll(): [string, Value][] {
    const fields: [string, Value][] = [];
    const { expiredBeforeMs } = this.hash.cell;
    this.hash.walk((field, value, deadlineMs) => {
      const name = field.toString();
      if (deadlineMs >= expiredBeforeMs && !this.schema.isMetadata(name)) fields.push([name, value.toString()]);
    });
    return fields;
  }
}

/** Undefined if the key is of another type than the index's. */
export function openDocument(entry: Entry, schema: Schema): StoredDocument | undefined {
  if (schema.isJson) return JsonDocument.open(entry, schema);
  if (entry.type !== Hash) return undefined;
  const hash = entry.as(Hash);
  const document = new HashDocument(entry.key, hash, schema);
  return hash.mayHaveExpired && document.loadAll().length === 0 ? undefined : document;
}
