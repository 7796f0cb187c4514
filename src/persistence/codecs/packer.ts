/*
 * Builds the packed form of a small collection in one pass, where adding elements to an entry would search and move it
 * for each. The layouts are drawn in src/types. It declines any element that is not plainly next, and the type's own
 * code then takes over from the bytes built so far.
 */
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { type Int64, parseInt64 } from "../../memory/integers.ts";
import { prefixedSize, readPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import { framedSize, Run, writeFramed } from "../../structures/run.ts";
import { SCORE_BYTES, scoredSize, writeScore } from "../../structures/scored.ts";
import { HEADER_BYTES as LIST_HEADER_BYTES, writeHeader as writeListHeader } from "../../types/list/packed.ts";
import type { CollectionKind } from "../rdb/sink.ts";

/** Within the limits of every type. */
const MAX_PACKER_BYTES = 8000;
const MAX_MEMBERS = 128;
const MAX_FIELDS = 512;
const MAX_INTEGERS = 512;
const FINGERPRINT_BITS = 11;
const HEADER_BYTES: Record<CollectionKind, number> = { list: LIST_HEADER_BYTES, zset: 1, set: 2, hash: 2 };

export class Packer {
  /** The cell's variant bit. */
  variant = false;
  private readonly block = allocateBlock(MAX_PACKER_BYTES);
  private readonly view = new Bytes();
  private readonly run = new Run();
  private kind: CollectionKind = "list";
  private end = 0;
  private count = 0;
  private lastInteger: Int64 = 0;
  private lastScore = 0;
  private lastMemberAt = 0;
  /** A table of the names' fingerprints. A slot is in use if it bears the current stamp. */
  private readonly fingerprints = new Int32Array(1 << FINGERPRINT_BITS);
  private readonly stamps = new Int32Array(1 << FINGERPRINT_BITS);
  private stamp = 0;

  get bytes(): Bytes {
    const { block, count, kind, end } = this;
    const packed = this.view.point(block, 0, count === 0 ? 0 : end);
    if (kind === "list") writeListHeader(packed, this.run.point(block, LIST_HEADER_BYTES, end, count));
    else if (kind === "zset") block.bytes[0] = count;
    else block.view.setUint16(0, count, true);
    return packed;
  }

  begin(kind: CollectionKind): void {
    this.kind = kind;
    this.end = HEADER_BYTES[kind];
    this.count = 0;
    this.variant = false;
    this.stamp = (this.stamp + 1) | 0;
  }

  listItem(item: Bytes): boolean {
    const sizeBytes = framedSize(item.length);
    if (!this.hasRoom(sizeBytes, MAX_PACKER_BYTES)) return false;
    writeFramed(this.block, this.end, item);
    return this.took(this.end + sizeBytes);
  }

  setMember(member: Bytes): boolean {
    const integer = this.variant ? undefined : parseInt64(member);
    if (!this.hasRoom(prefixedSize(member.length), integer === undefined ? MAX_MEMBERS : MAX_INTEGERS)) return false;
    if (integer !== undefined && this.count > 0 && integer <= this.lastInteger) return false;
    if (!this.isSurelyNew(member)) return false;
    if (integer === undefined) this.variant = true;
    else this.lastInteger = integer;
    return this.took(writePrefixed(this.block, this.end, member));
  }

  scoredMember(member: Bytes, score: number): boolean {
    const { block, end } = this;
    if (!this.hasRoom(scoredSize(member), MAX_MEMBERS) || !this.isSurelyNew(member)) return false;
    if (this.count > 0 && score <= this.lastScore) {
      if (score < this.lastScore || member.compare(readPrefixed(block, this.lastMemberAt, this.view)) < 0) return false;
    }
    this.lastScore = score;
    this.lastMemberAt = end + SCORE_BYTES;
    writeScore(block, end, score);
    return this.took(writePrefixed(block, this.lastMemberAt, member));
  }

  hashField(field: Bytes, value: Bytes): boolean {
    if (!this.hasRoom(prefixedSize(field.length) + prefixedSize(value.length), MAX_FIELDS)) return false;
    if (!this.isSurelyNew(field)) return false;
    return this.took(writePrefixed(this.block, writePrefixed(this.block, this.end, field), value));
  }

  private hasRoom(sizeBytes: number, maxCount: number): boolean {
    return this.count < maxCount && this.end + sizeBytes <= MAX_PACKER_BYTES;
  }

  private took(end: number): true {
    this.end = end;
    this.count++;
    return true;
  }

  private isSurelyNew({ block, start, length }: Bytes): boolean {
    const { fingerprints, stamps, stamp } = this;
    const end = start + length;
    let fingerprint = length;
    let at = start;
    for (; at + 4 <= end; at += 4) fingerprint = mix(fingerprint, block.view.getInt32(at, true));
    for (; at < end; at++) fingerprint = mix(fingerprint, block.bytes[at]);
    let slot = fingerprint >>> (32 - FINGERPRINT_BITS);
    for (; stamps[slot] === stamp; slot = (slot + 1) & (stamps.length - 1)) {
      if (fingerprints[slot] === fingerprint) return false;
    }
    stamps[slot] = stamp;
    fingerprints[slot] = fingerprint;
    return true;
  }
}

function mix(fingerprint: number, word: number): number {
  return Math.imul(((fingerprint << 5) | (fingerprint >>> 27)) ^ word, 0x9e3779b1);
}
