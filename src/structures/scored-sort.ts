import type { Block } from "../memory/block.ts";
import { precedes, scoreAt } from "./scored.ts";

/** A range this short is sorted by insertion. */
const SHORT_RANGE = 12;

/** Sorts the first `count` offsets of scored items in `block`. It works in the next `2 * count` places of `items`. */
export function sortScored(block: Block, items: Int32Array, count: number): void {
  let inOrder = 1;
  while (inOrder < count && precedes(block, items[inOrder - 1], items[inOrder])) inOrder++;
  if (inOrder >= count) return;
  if (count > SHORT_RANGE) spreadByScore(block, items, count);
  mergeSort(block, items, 0, count, count);
}

/** Deals the items into even steps between the extreme scores. Most scores then leave the merge sort little to do. */
function spreadByScore(block: Block, items: Int32Array, count: number): void {
  let lowest = Infinity;
  let highest = -Infinity;
  for (let at = 0; at < count; at++) {
    const score = scoreAt(block, items[at]);
    if (score < lowest) lowest = score;
    if (score > highest) highest = score;
  }
  const scale = (count - 1) / (highest - lowest);
  if (!(scale > 0 && scale < Infinity)) return;
  const starts = count * 2;
  items.copyWithin(count, 0, count).fill(0, starts, starts + count);
  for (let at = 0; at < count; at++) items[starts + (((scoreAt(block, items[at]) - lowest) * scale) | 0)]++;
  for (let step = 0, start = 0; step < count; step++) {
    const size = items[starts + step];
    items[starts + step] = start;
    start += size;
  }
  for (let at = count; at < starts; at++) {
    items[items[starts + (((scoreAt(block, items[at]) - lowest) * scale) | 0)]++] = items[at];
  }
}

function mergeSort(block: Block, items: Int32Array, from: number, to: number, spare: number): void {
  if (to - from <= SHORT_RANGE) return insertionSort(block, items, from, to);
  const middle = (from + to) >>> 1;
  mergeSort(block, items, from, middle, spare);
  mergeSort(block, items, middle, to, spare);
  // Only the part of the first half that overlaps the second has to move.
  let first = middle;
  while (first > from && precedes(block, items[middle], items[first - 1])) {
    first--;
    items[spare + first] = items[first];
  }
  for (let at = first, left = spare + first, right = middle; left < spare + middle; at++) {
    items[at] = right < to && precedes(block, items[right], items[left]) ? items[right++] : items[left++];
  }
}

function insertionSort(block: Block, items: Int32Array, from: number, to: number): void {
  for (let next = from + 1; next < to; next++) {
    const item = items[next];
    let at = next;
    for (; at > from && precedes(block, item, items[at - 1]); at--) items[at] = items[at - 1];
    items[at] = item;
  }
}
