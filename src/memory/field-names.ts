/*
 * The field names that an engine's small hashes share. Most hashes are records of a few kinds, so a name that has been
 * given to many is kept here once, and each hash holds a code for it.
 *
 *   name:  | length: 0 to 64 | bytes |   or   | 65 to 223: a code |   or   | 224 to 255 | 1 byte: a higher code |
 *
 * Codes are never taken back, so nothing counts their uses. The dictionary stops growing at about half a megabyte.
 */
import { type Block, equalBytes } from "./block.ts";
import { ByteBuilder } from "./builder.ts";
import type { Bytes } from "./bytes.ts";
import { type RangeSink, writePrefixed } from "./prefixed.ts";

/** As in Redis, a collection with a longer name is a hash table. */
export const MAX_NAME_BYTES = 64;
export const NO_CODE = -1;

const FIRST_SHORT = MAX_NAME_BYTES + 1;
/** A name that starts with this byte or a higher one is a code of two bytes. */
export const FIRST_LONG = 224;
const SHORT_CODES = FIRST_LONG - FIRST_SHORT;
const MAX_CODES = SHORT_CODES + ((256 - FIRST_LONG) << 8);
/** A name gets a code once it has been added this often, without others crowding it out. */
const USES_FOR_CODE = 16;
/** A candidate loses a use for so many other names that want its place. */
const CLASHES_PER_USE = 7;
const CANDIDATE_BITS = 9;
/** Fingerprints are not keyed, so names that collide must cost no more than this. They just get no code. */
const MAX_PROBES = 8;
/** About twice as many slots as codes. */
const SLOT_BITS = 14;
const NO_SLOT = -1;

/** Returns the offset after the name at `at`. */
export function skipName({ bytes }: Block, at: number): number {
  const first = bytes[at];
  return at + (first < FIRST_SHORT ? first + 1 : first < FIRST_LONG ? 1 : 2);
}

export function nameSize(name: Bytes, code: number): number {
  return code === NO_CODE ? name.length + 1 : code < SHORT_CODES ? 1 : 2;
}

/** Returns the offset after it. */
export function writeName(block: Block, at: number, name: Bytes, code: number): number {
  if (code === NO_CODE) return writePrefixed(block, at, name);
  if (code < SHORT_CODES) block.bytes[at] = storedFormOf(code);
  else block.view.setUint16(at, storedFormOf(code));
  return at + nameSize(name, code);
}

function storedFormOf(code: number): number {
  return code < SHORT_CODES ? FIRST_SHORT + code : (FIRST_LONG << 8) + code - SHORT_CODES;
}

function codeAt({ bytes, view }: Block, at: number): number {
  return bytes[at] < FIRST_LONG ? bytes[at] - FIRST_SHORT : view.getUint16(at) - (FIRST_LONG << 8) + SHORT_CODES;
}

/** A quick hash that is not keyed. */
export function fingerprintAt({ bytes, view }: Block, start: number, length: number): number {
  if (length < 4)
    return mix(
      length,
      length && bytes[start] | (bytes[start + (length >> 1)] << 8) | (bytes[start + length - 1] << 16),
    );
  const last = start + length - 4;
  let fingerprint = length;
  for (let at = start; at < last; at += 4) fingerprint = mix(fingerprint, view.getInt32(at, true));
  return mix(fingerprint, view.getInt32(last, true));
}

export function fingerprintOf({ block, start, length }: Bytes): number {
  return fingerprintAt(block, start, length);
}

function mix(fingerprint: number, word: number): number {
  return Math.imul(((fingerprint << 5) | (fingerprint >>> 27)) ^ word, 0x9e3779b1);
}

export class FieldNames {
  /** Each name behind its length, and where each code's is. */
  private readonly names = new ByteBuilder();
  private readonly starts: number[] = [];
  /** Codes by fingerprint, each plus one. It is made, like `candidates`, for the first hash. */
  private slots = new Uint16Array(0);
  /** | fingerprint | uses | of the names that may get a code. */
  private candidates = new Int32Array(0);
  private clashes = 0;

  /** The code for a name that is being added to a hash, or NO_CODE. */
  codeFor(name: Bytes, fingerprint = fingerprintOf(name)): number {
    if (this.slots.length === 0) this.prepare();
    const slot = this.slotOf(name, fingerprint);
    if (slot === NO_SLOT) return NO_CODE;
    if (this.slots[slot] !== 0) return this.slots[slot] - 1;
    return this.hasEarnedCode(name, fingerprint) ? this.add(name, slot) : NO_CODE;
  }

  /** The byte or two of a name's code as a big-endian number, or NO_CODE. Some name must have a code. */
  storedCodeOf(name: Bytes): number {
    const slot = this.slotOf(name, fingerprintOf(name));
    return slot === NO_SLOT || this.slots[slot] === 0 ? NO_CODE : storedFormOf(this.slots[slot] - 1);
  }

  read(block: Block, at: number, into: Bytes): Bytes {
    if (block.bytes[at] < FIRST_SHORT) return into.point(block, at + 1, block.bytes[at]);
    const start = this.starts[codeAt(block, at)];
    return into.point(this.names.block, start + 1, this.names.block.bytes[start]);
  }

  pour(block: Block, at: number, sink: RangeSink): void {
    const isSpelt = block.bytes[at] < FIRST_SHORT;
    const source = isSpelt ? block : this.names.block;
    const start = isSpelt ? at : this.starts[codeAt(block, at)];
    sink.bulkRange(source, start + 1, source.bytes[start]);
  }

  /** The slot that has the name's code, or else the empty one that would. */
  private slotOf(name: Bytes, fingerprint: number): number {
    const { slots } = this;
    const home = fingerprint >>> (32 - SLOT_BITS);
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const slot = (home + probe) & ((1 << SLOT_BITS) - 1);
      if (slots[slot] === 0 || isNameAt(this.names.block, this.starts[slots[slot] - 1], name)) return slot;
    }
    return NO_SLOT;
  }

  private prepare(): void {
    this.slots = new Uint16Array(1 << SLOT_BITS);
    this.candidates = new Int32Array(2 << CANDIDATE_BITS);
  }

  private hasEarnedCode(name: Bytes, fingerprint: number): boolean {
    if (name.length === 0 || this.starts.length === MAX_CODES) return false;
    const { candidates } = this;
    const at = (Math.imul(fingerprint, 0x85ebca6b) >>> (32 - CANDIDATE_BITS)) << 1;
    if (candidates[at] !== fingerprint) {
      // Two names that take turns would otherwise keep each other at nothing.
      if (candidates[at + 1] > 0 && (!this.wearsDown() || --candidates[at + 1] > 0)) return false;
      candidates[at] = fingerprint;
      candidates[at + 1] = 0;
    }
    if (++candidates[at + 1] < USES_FOR_CODE) return false;
    candidates[at + 1] = 0;
    return true;
  }

  private wearsDown(): boolean {
    this.clashes = (this.clashes + 1) % CLASHES_PER_USE;
    return this.clashes === 0;
  }

  private add(name: Bytes, slot: number): number {
    const { names, starts } = this;
    const start = names.reserve(name.length + 1);
    names.length = writePrefixed(names.block, start, name);
    this.slots[slot] = starts.push(start);
    return starts.length - 1;
  }
}

function isNameAt(block: Block, at: number, name: Bytes): boolean {
  return block.bytes[at] === name.length && equalBytes(block, at + 1, name.block, name.start, name.length);
}
