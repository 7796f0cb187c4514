// What DUMP, MIGRATE and FUNCTION DUMP produce:
//
//   body  version:u16  CRC-64 of both
//
// A value's body is its type and its RDB encoding. Redis ignores what follows the value, so its codec's note
// goes there. FUNCTION DUMP's body is a series of library records.

import type { Catalog } from "../../engine/feature.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { CRC64_BYTES, Crc64 } from "../../rdb/crc64.ts";
import { DamageError } from "../../rdb/damage.ts";
import {
  FIELD_DEADLINES_VERSION,
  isReadableVersion,
  Opcode,
  PORTABLE_VERSION,
  VALUE_NOTE_AUX,
} from "../../rdb/format.ts";
import { RdbInput } from "../../rdb/input.ts";
import { Item } from "../../rdb/item.ts";
import type { RdbOutput } from "../../rdb/output.ts";
import type { Config } from "../../settings/config.ts";
import type { ValueTarget } from "../../types/codec.ts";
import { rdbVersionCheck } from "../settings.ts";
import { skipKeyMetadata, ValueReader } from "./value-reader.ts";

const FOOTER_BYTES = 2 + CRC64_BYTES;

const crc = new Crc64();

/** Completes a payload whose body is all that `output` holds. */
export function writeFooter(output: RdbOutput, version: number): void {
  output.byte(version).byte(version >>> 8);
  const crcAt = output.claim(CRC64_BYTES);
  const { view } = output.block;
  crc.reset().update(view, 0, crcAt).writeTo(view, crcAt);
}

export function hasValidFooter(payload: Bytes, config: Config): boolean {
  if (payload.length < FOOTER_BYTES) return false;
  if (!isReadableVersion(Math.max(1, versionOf(payload))) && config.get(rdbVersionCheck) === "strict") return false;
  const { view } = payload.block;
  const crcAt = payload.end - CRC64_BYTES;
  // Redis 8 leaves the checksum out of the payloads that it moves or propagates. The value is checked in full either way.
  if (versionOf(payload) >= FIELD_DEADLINES_VERSION && view.getBigUint64(crcAt) === 0n) return true;
  return crc.reset().update(view, payload.start, crcAt).isStoredAt(view, crcAt);
}

const versionOf = (payload: Bytes): number => payload.block.view.getUint16(payload.end - FOOTER_BYTES, true);

/** Whether Redis 7.0 takes a payload whose footer is valid. */
export function isPortable(payload: Bytes): boolean {
  return versionOf(payload) <= PORTABLE_VERSION;
}

function bodyOf(payload: Bytes, input = new RdbInput()): RdbInput {
  input.block = payload.block;
  input.position = payload.start;
  input.end = payload.end - FOOTER_BYTES;
  return input;
}

function runToEnd(input: RdbInput, step: () => boolean): void {
  if (!input.run(step)) throw new DamageError("an unexpected end of the data");
}

/** Delivers the values of payloads whose footers are valid. After a failure, it must not be used again. */
export class PayloadReader {
  private readonly input = new RdbInput();
  private version = PORTABLE_VERSION;
  private readonly values: ValueReader;

  constructor(catalog: Catalog, target: ValueTarget) {
    this.values = new ValueReader(catalog, this.input, target);
  }

  read(payload: Bytes): void {
    this.version = versionOf(payload);
    runToEnd(bodyOf(payload, this.input), this.step);
  }

  private readonly step = (): boolean => {
    const { input, values } = this;
    if (values.isReading) values.step();
    else values.begin(readType(input), this.version);
    if (!values.isReading) values.finish(readNote(input));
    return values.isReading;
  };
}

function readType(input: RdbInput): number {
  const type = input.byte();
  if (type !== Opcode.keyMetadata) return type;
  skipKeyMetadata(input, new Item());
  return input.byte();
}

function readNote(input: RdbInput): string | undefined {
  if (input.position === input.end || input.byte() !== Opcode.aux) return undefined;
  const item = new Item();
  return input.string(item).bytes().is(VALUE_NOTE_AUX) ? input.string(item).bytes().toString() : undefined;
}

/** The code of each library in a payload whose footer is valid. Undefined if it holds anything else. */
export function readLibrariesPayload(payload: Bytes): string[] | undefined {
  const input = bodyOf(payload);
  const item = new Item();
  const libraries: string[] = [];
  let holdsOther = false;
  runToEnd(input, () => {
    if (input.position === input.end) return false;
    holdsOther = input.byte() !== Opcode.library;
    if (!holdsOther) libraries.push(input.string(item).bytes().toString());
    return !holdsOther;
  });
  return holdsOther ? undefined : libraries;
}
