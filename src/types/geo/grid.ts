/*
 * Places as scores. Each axis is cut into 2^26 cells, and a score interleaves the bits of the two
 * cell numbers, longitude first. So a cell of any coarser grid is one range of scores.
 *
 *   score:  | x25 y25 | x24 y24 | ... | x0 y0 |
 *
 * As in Redis, the very end of an axis is cell 2^26, which takes one bit more.
 */
import type { Block } from "../../memory/block.ts";
import { multiplyAdd } from "../../memory/exact.ts";

/** The bits of a cell's number along one axis, in the finest grid. */
export const FINEST = 26;
export const GEOHASH_CHARS = 11;

const WORD = 2 ** 32;
const BASE32 = Buffer.from("0123456789bcdefghjkmnpqrstuvwxyz");

export class Axis {
  /** It runs from minus `limit` to `limit` degrees. */
  constructor(readonly limit: number) {}

  contains(degrees: number): boolean {
    return Math.abs(degrees) <= this.limit;
  }

  cellOf(degrees: number, bits: number): number {
    return Math.floor(((degrees + this.limit) / (2 * this.limit)) * (1 << bits));
  }

  /** Rounded once, as Redis does on Arm. On x86 it rounds twice, which can change the last bit. */
  startOf(cell: number, bits: number): number {
    return multiplyAdd(cell / (1 << bits), 2 * this.limit, -this.limit);
  }

  centreOf(cell: number): number {
    return Math.min((this.startOf(cell, FINEST) + this.startOf(cell + 1, FINEST)) / 2, this.limit);
  }

  /** The centre of a cell in the finest grid, to within a few bits. */
  roughCentreOf(cell: number): number {
    return Math.min((cell + 0.5) * (this.limit / (1 << (FINEST - 1))) - this.limit, this.limit);
  }
}

export const LONGITUDE = new Axis(180);
/** As far as the square Web Mercator map goes. */
export const LATITUDE = new Axis(85.05112878);
const FULL_LATITUDE = new Axis(90);

/** The score of a cell in the finest grid, plus `extra` before any rounding. */
export function scoreOfCell(x: number, y: number, extra = 0): number {
  return interleave(x >>> 16, y >>> 16) * WORD + (interleave(x & 0xffff, y & 0xffff) + extra);
}

export function scoreOfPlace(longitude: number, latitude: number): number {
  return scoreOfCell(LONGITUDE.cellOf(longitude, FINEST), LATITUDE.cellOf(latitude, FINEST));
}

export const columnOf = (score: number): number => everyOtherBit(score, 1);
export const rowOf = (score: number): number => everyOtherBit(score, 0);

export function longitudeOf(score: number): number {
  // Along this axis no step rounds, so the rough centre is exact.
  return LONGITUDE.roughCentreOf(columnOf(score));
}

export function latitudeOf(score: number): number {
  return LATITUDE.centreOf(rowOf(score));
}

/** The standard geohash, whose latitudes reach the poles. Ten characters hold 50 bits, and Redis adds a zero. */
export function writeGeohash({ bytes }: Block, start: number, score: number): void {
  const x = LONGITUDE.cellOf(longitudeOf(score), FINEST);
  const y = FULL_LATITUDE.cellOf(latitudeOf(score), FINEST);
  let at = start;
  for (let shift = FINEST - 5; shift > 0; shift -= 5) {
    const tenBits = interleave((x >>> shift) & 31, (y >>> shift) & 31);
    bytes[at++] = BASE32[tenBits >>> 5];
    bytes[at++] = BASE32[tenBits & 31];
  }
  bytes[at] = BASE32[0];
}

function interleave(x: number, y: number): number {
  return ((spread(x) << 1) | spread(y)) >>> 0;
}

/** A score that ZADD set may be any number. It is read as the nearest unsigned 64-bit integer. */
function everyOtherBit(score: number, firstBit: number): number {
  if (score >= WORD * WORD) return WORD - 1;
  const bits = Math.max(score, 0);
  const high = Math.floor(bits / WORD);
  return gather(high >>> firstBit) * 0x10000 + gather((bits - high * WORD) >>> firstBit);
}

/** Moves 16 bits to the even positions of a word. */
function spread(bits: number): number {
  let word = (bits | (bits << 8)) & 0x00ff00ff;
  word = (word | (word << 4)) & 0x0f0f0f0f;
  word = (word | (word << 2)) & 0x33333333;
  return (word | (word << 1)) & 0x55555555;
}

function gather(word: number): number {
  let bits = word & 0x55555555;
  bits = (bits | (bits >>> 1)) & 0x33333333;
  bits = (bits | (bits >>> 2)) & 0x0f0f0f0f;
  bits = (bits | (bits >>> 4)) & 0x00ff00ff;
  return (bits | (bits >>> 8)) & 0xffff;
}
