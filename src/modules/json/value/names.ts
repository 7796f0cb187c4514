/*
 * The name of a member:
 *
 *   | 0..127 |                     a shared name, by its number
 *   | 0x80 + high bits | low |     the same, from 128 on
 *   | 0xc0 + length | bytes |      a name of its own, below 63 bytes
 *   | 0xff | length: 4 | bytes |
 *
 * Shared names are one table for the process, so a document's bytes mean the same in any engine and can be copied as
 * they are. The table only grows, up to a fixed size; after that, new names are stored in place. A name may occur in
 * both forms, and neither reaches a dump.
 */
import { allocateBlock, type Block, equalBytes } from "../../../memory/block.ts";
import type { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { Hasher } from "../../../memory/hasher.ts";
import { appendByte, skipValue } from "./format.ts";
import { Char, needsEscapes, quickHash } from "./strings.ts";

export const NOT_SHARED = -1;
export const MAX_SHARED_NAMES = 1 << 14;
/** An object with more members than this is a map, whose names are data. */
const MAX_RECORD_MEMBERS = 128;
export const TWO_BYTES = 0x80;
export const OWN = 0xc0;
const LONG = 0xff;
const LONG_PREFIX_BYTES = 5;

const MAX_SHARED_BYTES = 48;
/** A name with more digits is taken for an id or a date. */
const MAX_SHARED_DIGITS = 3;
/** Two quotes and a colon. */
const LABEL_PUNCTUATION = 3;
const SLOT_COUNT = MAX_SHARED_NAMES * 2;
const MAX_PROBES = 8;

/** Keyed for the process, as the names are shared by it. No result depends on the key. */
export const nameHasher = new Hasher((Math.random() * 2 ** 32) | 0, (Math.random() * 2 ** 32) | 0);

class SharedNames {
  count = 0;
  /** Each name as it is printed, `"name":`. Pages cost nothing until they are used. */
  readonly labels = allocateBlock((MAX_SHARED_NAMES + 1) * (MAX_SHARED_BYTES + LABEL_PUNCTUATION));
  /** Where each label starts, and the one before it ends. */
  readonly starts = new Int32Array(MAX_SHARED_NAMES + 1);
  /** Numbers plus one. */
  private readonly slots = new Uint16Array(SLOT_COUNT);
  private readonly candidate = new Bytes();

  bytesOf(id: number, into: Bytes): Bytes {
    const start = this.starts[id];
    return into.point(this.labels, start + 1, this.starts[id + 1] - start - LABEL_PUNCTUATION);
  }

  /** The number of a name, or NOT_SHARED. */
  find(name: Bytes, mayAdd: boolean): number {
    if (name.length > MAX_SHARED_BYTES) return NOT_SHARED;
    const hash = quickHash(name);
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const slot = ((hash >>> 17) + probe) & (SLOT_COUNT - 1);
      const id = this.slots[slot] - 1;
      if (id === NOT_SHARED) return mayAdd ? this.add(name, slot) : NOT_SHARED;
      if (this.bytesOf(id, this.candidate).equals(name)) return id;
    }
    return NOT_SHARED;
  }

  private add(name: Bytes, slot: number): number {
    if (this.count === MAX_SHARED_NAMES || !looksLikeField(name)) return NOT_SHARED;
    const start = this.starts[this.count];
    this.labels.bytes.write(`"${name}":`, start, "latin1");
    this.starts[++this.count] = start + name.length + LABEL_PUNCTUATION;
    this.slots[slot] = this.count;
    return this.count - 1;
  }
}

function looksLikeField(name: Bytes): boolean {
  let digits = 0;
  for (let at = 0; at < name.length; at++) if ((name.at(at) - Char.zero) >>> 0 <= 9) digits++;
  return digits <= MAX_SHARED_DIGITS && digits < name.length && !needsEscapes(name);
}

export const sharedNames = new SharedNames();

/** The offset after the name at `at`, where its value starts. */
export function skipName(block: Block, at: number): number {
  const first = block.bytes[at];
  if (first < OWN) return first < TWO_BYTES ? at + 1 : at + 2;
  return first < LONG ? at + 1 + first - OWN : at + LONG_PREFIX_BYTES + block.view.getInt32(at + 1, true);
}

export function skipMember(block: Block, at: number, isNamed: boolean): number {
  return skipValue(block, isNamed ? skipName(block, at) : at);
}

export function sharedIdAt({ bytes }: Block, at: number): number {
  const first = bytes[at];
  return first < TWO_BYTES ? first : first < OWN ? ((first - TWO_BYTES) << 8) | bytes[at + 1] : NOT_SHARED;
}

export function readName(block: Block, at: number, into: Bytes): Bytes {
  const id = sharedIdAt(block, at);
  if (id !== NOT_SHARED) return sharedNames.bytesOf(id, into);
  const start = at + (block.bytes[at] === LONG ? LONG_PREFIX_BYTES : 1);
  return into.point(block, start, skipName(block, at) - start);
}

export function appendSharedName(output: ByteBuilder, id: number): void {
  if (id >= TWO_BYTES) appendByte(output, TWO_BYTES + (id >> 8));
  appendByte(output, id & 0xff);
}

/** Returns the name's number, or NOT_SHARED. `position` is the number of members before it. */
export function appendName(output: ByteBuilder, name: Bytes, position: number): number {
  const id = sharedNames.find(name, position < MAX_RECORD_MEMBERS);
  if (id !== NOT_SHARED) appendSharedName(output, id);
  else {
    const at = output.reserve(LONG_PREFIX_BYTES);
    output.block.bytes[at] = Math.min(OWN + name.length, LONG);
    output.block.view.setInt32(at + 1, name.length, true);
    output.length += OWN + name.length < LONG ? 1 : LONG_PREFIX_BYTES;
    output.append(name.block, name.start, name.length);
  }
  return id;
}

/** A name to look for. Its bytes must stay as they are while it is used. */
export class Name {
  private id = NOT_SHARED;
  /** How many names were shared when this one was last found not to be. */
  private checkedCount = 0;

  constructor(readonly bytes: Bytes) {}

  /** A name that outlives the member it is read from. */
  static at(block: Block, at: number): Name {
    const bytes = readName(block, at, new Bytes());
    return new Name(bytes.block === sharedNames.labels ? bytes : bytes.detach());
  }

  /** The offset of the member with this name among those from `start` to `end`, or -1. */
  findIn(block: Block, start: number, end: number): number {
    if (this.id === NOT_SHARED && this.checkedCount !== sharedNames.count) this.lookUp();
    for (let at = start; at < end; ) {
      const id = sharedIdAt(block, at);
      const valueAt = skipName(block, at);
      if (id === NOT_SHARED ? this.isOwnName(block, at, valueAt) : id === this.id) return at;
      at = skipValue(block, valueAt);
    }
    return -1;
  }

  private lookUp(): void {
    this.id = sharedNames.find(this.bytes, false);
    this.checkedCount = sharedNames.count;
  }

  private isOwnName(block: Block, at: number, end: number): boolean {
    const { bytes } = this;
    const start = at + (block.bytes[at] === LONG ? LONG_PREFIX_BYTES : 1);
    return end - start === bytes.length && equalBytes(block, start, bytes.block, bytes.start, bytes.length);
  }
}
