/*
 * A small list, inside its entry. A new one has no bytes at all.
 *
 *   | count: 2 bytes | start: 2 bytes | end: 2 bytes | free | run of elements | free |
 *
 * The free bytes let most pushes and pops leave the entry where it is, and touch only its ends.
 */

import { type Block, copyBytes, moveBytes } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { framedSize, Run, writeFramed } from "../../structures/run.ts";
import type { PackedHeader, Packing } from "../packing.ts";
import type { Cell } from "../value.ts";

const START_OFFSET = 2;
const END_OFFSET = 4;
const HEADER_BYTES = 6;

/** What a run that has just outgrown its room gets to spare. */
function spareBytesFor(runBytes: number): number {
  return runBytes >>> 3;
}

export function packedLength({ block, start, length }: Bytes): number {
  return length === 0 ? 0 : block.view.getUint16(start, true);
}

/** The other functions take the run that this gives, and keep it up to date. */
export function packedRun({ block, start, length }: Bytes, into: Run): Run {
  if (length === 0) return into.point(block, start, start, 0);
  const { view } = block;
  const runStart = start + view.getUint16(start + START_OFFSET, true);
  return into.point(block, runStart, start + view.getUint16(start + END_OFFSET, true), view.getUint16(start, true));
}

/** Records a run that has shrunk, and gives memory back once less than half is in use. */
export function savePacked(cell: Cell, run: Run): void {
  if (cell.packed.length - HEADER_BYTES > 2 * run.sizeBytes) layOut(cell, run, 0, 0);
  writeHeader(cell.packed, run);
}

/** Replaces the `oldBytes` at the offset `at` of the run, which are one element or none, by `element`. */
export function putPacked(cell: Cell, run: Run, at: number, oldBytes: number, element: Bytes): void {
  const size = framedSize(element.length);
  const growth = size - oldBytes;
  const leadingBytes = at - run.start;
  const trailingBytes = run.end - at - oldBytes;
  const movesFront = leadingBytes < trailingBytes;
  const { packed } = cell;
  const roomBytes = movesFront ? run.start - packed.start - HEADER_BYTES : packed.end - run.end;
  if (growth > roomBytes) makeRoom(cell, run, growth, movesFront);
  if (movesFront) {
    shift(run.block, run.start, leadingBytes, -growth);
    run.start -= growth;
  } else {
    shift(run.block, run.end - trailingBytes, trailingBytes, growth);
    run.end += growth;
  }
  writeFramed(run.block, run.start + leadingBytes, element);
  if (oldBytes === 0) run.count++;
  savePacked(cell, run);
}

/** Makes the cell an empty run with room for `runBytes`, for `appendPacked`. */
export function beginPacked(cell: Cell, runBytes: number, into: Run): Run {
  cell.resize(HEADER_BYTES + runBytes);
  const { block, start } = cell.packed;
  return into.point(block, start + HEADER_BYTES, start + HEADER_BYTES, 0);
}

export function appendPacked(run: Run, source: Run): void {
  copyBytes(run.block, run.end, source.block, source.start, source.sizeBytes);
  run.end += source.sizeBytes;
  run.count += source.count;
}

function shift(block: Block, from: number, length: number, distance: number): void {
  if (length > 0 && distance !== 0) moveBytes(block, from + distance, from, length);
}

export function writeHeader({ block: { view }, start }: Bytes, run: Run): void {
  view.setUint16(start, run.count, true);
  view.setUint16(start + START_OFFSET, run.start - start, true);
  view.setUint16(start + END_OFFSET, run.end - start, true);
}

/** A queue that frees as much at one end as it needs at the other keeps its size. */
function makeRoom(cell: Cell, run: Run, neededBytes: number, isAtFront: boolean): void {
  const freeBytes = cell.packed.length - HEADER_BYTES - run.sizeBytes;
  const spareBytes = spareBytesFor(run.sizeBytes);
  const roomBytes = freeBytes >= neededBytes + (spareBytes >>> 1) ? freeBytes : neededBytes + spareBytes;
  layOut(cell, run, isAtFront ? roomBytes : 0, isAtFront ? 0 : roomBytes);
}

/** Moves the run so that it has exactly that many free bytes on each side. */
function layOut(cell: Cell, run: Run, frontBytes: number, backBytes: number): void {
  const { packed } = cell;
  const { sizeBytes } = run;
  const from = run.start - packed.start;
  const to = HEADER_BYTES + frontBytes;
  const length = to + sizeBytes + backBytes;
  if (length > packed.length) cell.resize(length);
  shift(packed.block, packed.start + from, sizeBytes, to - from);
  cell.resize(length);
  run.point(packed.block, packed.start + to, packed.start + to + sizeBytes, run.count);
}

const wholeRun = new Run();

export const LIST_HEADER: PackedHeader = {
  sizeBytes: HEADER_BYTES,
  write: (packed, count) =>
    writeHeader(packed, wholeRun.point(packed.block, packed.start + HEADER_BYTES, packed.end, count)),
};

export function packListItem(packing: Packing, item: Bytes): boolean {
  const sizeBytes = framedSize(item.length);
  if (!packing.hasRoom(sizeBytes)) return false;
  writeFramed(packing.block, packing.end, item);
  return packing.took(packing.end + sizeBytes);
}
