/*
 * Records of one size in the order of their IDs. They mostly join at the back and leave from the front.
 *
 *   header:  | count: 4 | the pages' |
 *   page:    | page header | first used place: 2 | end of the used places: 2 | 32 places, or fewer at first |
 *   record:  | ID: 16 | the subclass's bytes |
 */
import { type Block, copyBytes, EMPTY_BLOCK, moveBytes } from "../../memory/block.ts";
import type { Space } from "../../memory/space.ts";
import { ROWS_HEADER_BYTES } from "../../structures/rows.ts";
import { ID_BYTES, StreamId } from "./id.ts";
import { NO_GUESS, nextLook, PAGE_HEADER_BYTES, Pages } from "./pages.ts";

const PAGES = 4;
export const ID_LIST_HEADER_BYTES = PAGES + ROWS_HEADER_BYTES;

const FIRST = PAGE_HEADER_BYTES;
const END = FIRST + 2;
const RECORDS = END + 2;
const PLACES = 32;
/** Most lists are short. A page of this size is always the only one. */
const FIRST_PLACES = 12;

const NO_PAGE = -1;

const probe = new StreamId();

/** A reused view of a list, with one position in it, which `seek`, `find`, `next` and `add` set and any removal loses. */
export class IdList {
  private readonly pages: Pages;
  private header: Block = EMPTY_BLOCK;
  private headerAt = 0;
  protected block: Block = EMPTY_BLOCK;
  private pageIndex = 0;
  private pageStart = 0;
  private first = 0;
  private end = 0;
  private place = 0;

  constructor(
    space: Space,
    private readonly recordBytes = ID_BYTES,
  ) {
    this.pages = new Pages(space);
  }

  point(header: Block, at: number): void {
    if (this.header !== header) this.header = header;
    this.headerAt = at;
    this.pageIndex = NO_PAGE;
  }

  get size(): number {
    return this.header.view.getInt32(this.headerAt, true);
  }

  private set size(size: number) {
    this.header.view.setInt32(this.headerAt, size, true);
  }

  /** Where the current record is in `block`. */
  protected get at(): number {
    return this.offsetOf(this.place);
  }

  /** Another view may have changed them. */
  openPages(): Pages {
    return this.pages.open(this.header, this.headerAt + PAGES);
  }

  readId(into: StreamId): StreamId {
    return into.read(this.block, this.at);
  }

  /** Moves to the first record at or after `id`, and tells whether there is one. */
  seek(id: StreamId): boolean {
    if (this.size === 0) return false;
    if (id.isZero) {
      this.openPages();
      this.open(0);
    } else this.locate(id, false);
    return this.place < this.end || this.next();
  }

  /** The list must not be empty. */
  seekLast(): void {
    this.openPages();
    this.open(this.pages.count - 1);
    this.place = this.end - 1;
  }

  next(): boolean {
    if (++this.place < this.end) return true;
    if (this.pageIndex + 1 >= this.pages.count) return false;
    this.open(this.pageIndex + 1);
    return true;
  }

  find(id: StreamId): boolean {
    return this.size > 0 && this.locate(id, false);
  }

  /** Moves to the record for `id`, making it if need be. Tells whether it is new. */
  add(id: StreamId): boolean {
    if (this.size === 0) {
      this.openPages();
      this.addPage(0, id, FIRST_PLACES);
    } else if (this.locate(id, true)) return false;
    if (this.end === PLACES) this.makeRoom(id);
    else if (this.end === FIRST_PLACES && this.pages.count === 1) this.widen();
    if (this.place < this.end) this.move(this.place + 1, this.place, this.end - this.place);
    this.setBounds(this.first, this.end + 1);
    id.write(this.block, this.at);
    this.size++;
    return true;
  }

  /** Removes the current record. */
  remove(): void {
    const { first, end, place } = this;
    this.size--;
    if (end - first === 1) return this.pages.remove(this.pageIndex);
    if (place - first < end - place) {
      if (place > first) this.move(first + 1, first, place - first);
      this.setBounds(first + 1, end);
    } else {
      this.move(place, place + 1, end - place - 1);
      this.setBounds(first, end - 1);
    }
    // Stragglers must not keep a page each.
    if (this.pageIndex > 0 && end - first <= PLACES / 4) this.mergeBack();
  }

  private offsetOf(place: number): number {
    return this.pageStart + RECORDS + place * this.recordBytes;
  }

  private open(index: number): void {
    this.pageIndex = index;
    const block = this.pages.blockOf(index);
    if (this.block !== block) this.block = block;
    this.pageStart = this.pages.startOf(index);
    this.first = this.block.view.getUint16(this.pageStart + FIRST, true);
    this.end = this.block.view.getUint16(this.pageStart + END, true);
    this.place = this.first;
  }

  private setBounds(first: number, end: number): void {
    this.first = first;
    this.end = end;
    this.block.view.setUint16(this.pageStart + FIRST, first, true);
    this.block.view.setUint16(this.pageStart + END, end, true);
  }

  private move(to: number, from: number, count: number): void {
    moveBytes(this.block, this.offsetOf(to), this.offsetOf(from), count * this.recordBytes);
  }

  /** Moves to where `id` is or would go, and tells whether it is there. */
  private locate(id: StreamId, mayBeNew: boolean): boolean {
    const { pageIndex, place } = this;
    this.open(this.openPages().indexFor(id, pageIndex));
    let low = this.first;
    let high = this.end;
    // Records are mostly handled in order, so the last place in this page is best.
    const guess =
      this.pageIndex === pageIndex ? Math.max(Math.min(place, high - 1), low) : this.guessPlace(id, mayBeNew);
    for (let middle = guess; low < high; middle = nextLook(low, high, middle, guess)) {
      const order = id.compareAt(this.block, this.offsetOf(middle));
      if (order === 0) {
        this.place = middle;
        return true;
      }
      if (order > 0) low = middle + 1;
      else high = middle;
    }
    this.place = low;
    return false;
  }

  private guessPlace(id: StreamId, mayBeNew: boolean): number {
    const { first, end } = this;
    if (this.pageIndex === 0 && !mayBeNew) return first;
    const guess = this.pages.guessIn(this.pageIndex, id, end - first);
    return guess === NO_GUESS ? end - 1 : first + guess;
  }

  /** Gives the only page all its places. */
  private widen(): void {
    const { place } = this;
    this.pages.resize(0, RECORDS + PLACES * this.recordBytes);
    this.open(0);
    this.place = place;
  }

  private addPage(index: number, id: StreamId, places = PLACES): void {
    this.pages.addPage(index, id, RECORDS + places * this.recordBytes);
    this.open(index);
    this.setBounds(0, 0);
    this.place = 0;
  }

  /** Frees a place after the last record of the page where `id` goes, and moves to where it goes. */
  private makeRoom(id: StreamId): void {
    const { block, first, place, pageIndex } = this;
    if (first > 0) {
      this.shiftToFront();
      this.place = place - first;
    } else if (place === PLACES && pageIndex === this.pages.count - 1) this.addPage(pageIndex + 1, id);
    else {
      const half = PLACES / 2;
      const from = this.offsetOf(half);
      this.addPage(pageIndex + 1, probe.read(block, from));
      this.take(block, from, half);
      this.open(pageIndex);
      this.setBounds(0, half);
      this.locate(id, true);
    }
  }

  private shiftToFront(): void {
    this.move(0, this.first, this.end - this.first);
    this.setBounds(0, this.end - this.first);
  }

  private take(source: Block, from: number, count: number): void {
    copyBytes(this.block, this.offsetOf(this.end), source, from, count * this.recordBytes);
    this.setBounds(this.first, this.end + count);
  }

  private mergeBack(): void {
    const { block, pageIndex } = this;
    const from = this.offsetOf(this.first);
    const count = this.end - this.first;
    this.open(pageIndex - 1);
    if (this.end - this.first + count > (PLACES * 3) / 4) return;
    this.shiftToFront();
    this.take(block, from, count);
    this.pages.remove(pageIndex);
  }
}
