// Running out of heap kills the process, so a script is stopped well before that. Garbage must not count against it,
// so the measure is the real heap. It is sampled at polls, which cover small allocations, and whenever the
// large ones that are charged here add up.

import type { HeapUse } from "./execution.ts";
import { vm } from "./machine.ts";
import { LuaError } from "./values.ts";

const BYTES_PER_SAMPLE = 8 * 1024 * 1024;
const BYTES_PER_FUEL = 32;
/** A growing array needs its old and its new storage at once. */
const USABLE_SHARE_OF_FREE_HEAP = 1 / 3;
/** Bounds what functions keep in their upvalues from one call to the next. */
const USABLE_SHARE_OF_HEAP = 0.7;
/** Another program's garbage can make its heap look full. */
const MIN_SHARED_BUDGET_BYTES = 8 * 1024 * 1024;
/** Node keeps a string of about a megabyte outside the heap, where it would not be measured. */
const MAX_PIECE_BYTES = 512 * 1024;
/** Without this margin a script near its limit would force one collection after another. */
const SHARE_LEFT_AFTER_COLLECTION = 0.9;
/** V8 joins strings lazily. Longer results are joined at once, so that they take their memory when charged. */
const MAX_LAZY_STRING_BYTES = 2048;

/** Call before allocating `sizeBytes`, or working through as many. */
export function charge(sizeBytes: number): void {
  vm.fuel -= (Math.min(sizeBytes, BYTES_PER_SAMPLE) / BYTES_PER_FUEL) | 0;
  vm.execution.noteSize(sizeBytes);
  vm.bytesUntilSample -= sizeBytes;
  if (vm.bytesUntilSample < 0) checkHeap(sizeBytes);
}

/** Charges for a string that was built with `+`. */
export function chargeString(text: string): string {
  if (text.length <= MAX_LAZY_STRING_BYTES) return text;
  charge(text.length);
  return flatten(text);
}

/** Makes V8 join the pieces of a string that was built with `+`. */
export function flatten(text: string): string {
  // Searching does that. The result is used so that the optimizer keeps the search.
  if (text.lastIndexOf("\u0100", 0) === 0) throw new TypeError("A Lua string holds bytes only");
  return text;
}

type Slice = (this: Buffer, start: number, end: number) => string;

function publicSlice(this: Buffer, start: number, end: number): string {
  return this.toString("latin1", start, end);
}

/** What `toString("latin1")` ends in, at half the cost for a short string. It is not public API, so it is tried first. */
const privateSlice: Slice | undefined = Buffer.prototype.latin1Slice;
const latin1Slice = privateSlice?.call(Buffer.from([0, 0x80, 0]), 1, 2) === "\x80" ? privateSlice : publicSlice;

/** A Lua string of the bytes, on the heap. */
export function latin1Of(bytes: Buffer, start = 0, end = bytes.length): string {
  let text = latin1Slice.call(bytes, start, Math.min(start + MAX_PIECE_BYTES, end));
  for (let at = start + MAX_PIECE_BYTES; at < end; at += MAX_PIECE_BYTES)
    text += latin1Slice.call(bytes, at, Math.min(at + MAX_PIECE_BYTES, end));
  return text;
}

/** How far the heap has grown since the running script was first measured. */
export function heapGrowthBytes(): number {
  const { usedBytes } = vm.execution.host.measureHeap();
  vm.execution.heapBaseBytes = Math.min(vm.execution.heapBaseBytes, usedBytes);
  return usedBytes - vm.execution.heapBaseBytes;
}

/** How far the heap may grow for the running script, which holds no more of it than is in use now. */
function allowedBytes({ usedBytes, limitBytes }: HeapUse): number {
  const { execution } = vm;
  const { host } = execution;
  execution.heapBaseBytes = Math.min(execution.heapBaseBytes, usedBytes);
  const baseBytes = execution.heapBaseBytes;
  const freeShareBytes = (limitBytes - baseBytes) * USABLE_SHARE_OF_FREE_HEAP;
  const budgetBytes = Math.max(freeShareBytes, host.sharesHeap ? MIN_SHARED_BUDGET_BYTES : 0);
  const ceilingBytes = execution.mayRetain && !host.sharesHeap ? limitBytes * USABLE_SHARE_OF_HEAP : Infinity;
  return Math.min(host.budgetBytes, budgetBytes, ceilingBytes - baseBytes);
}

export function checkHeap(comingBytes: number, site = vm.site): void {
  vm.bytesUntilSample = BYTES_PER_SAMPLE;
  const { execution } = vm;
  const { host } = execution;
  const before = host.measureHeap();
  const roomBytes = allowedBytes(before);
  if (before.usedBytes + comingBytes <= execution.heapBaseBytes + roomBytes) return;
  if (comingBytes <= host.budgetBytes) {
    host.collectGarbage();
    // Judged afresh, or the garbage that earlier scripts left would count as room for this one.
    const heap = host.measureHeap();
    const keptRoomBytes = allowedBytes(heap) * SHARE_LEFT_AFTER_COLLECTION;
    // Without a collection, what is young is taken for garbage. If it lives on, a later sample counts it.
    const neededBytes = heap.usedBytes - (host.sharesHeap ? heap.youngBytes : 0) + comingBytes;
    if (neededBytes <= execution.heapBaseBytes + keptRoomBytes) return;
  }
  // The next run is measured at once, or functions could go on growing between samples.
  vm.fuel = -1;
  throw new LuaError("not enough memory", site, true);
}
