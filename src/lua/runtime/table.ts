// items       [ t[1], t[2], ... t[n] ]    may have nil holes; the key n + 1 is never in the hash part
// hashKeys    [ "a",  "b",  7.5 ]         in order of insertion; tables from one constructor share this array
// hashValues  [  1,   nil,  "x" ]         nil marks a deleted key, so that a traversal can go on past it
//
// Compiled code remembers the slot where it last found a key, and reads these fields directly.
import { TextMap } from "../../text-map.ts";
import type { LuaValue } from "./values.ts";

/** Up to this many keys, a scan beats building a Map. */
const MAX_SCANNED_KEYS = 12;
const MIN_REORGANIZED_KEYS = 4;
const MAX_ITEM_BITS = 26;
/** Sliced from an array of strings so that V8 sees the same kind of array as in every other table. */
const EMPTY: LuaValue[] = [""].slice(1);

/** A position in a traversal: an item's key, or the complement of a hash slot. Zero is both the start and the end. */
export type Cursor = number;

export class LuaTable {
  metatable: LuaTable | undefined = undefined;
  /** Only the operations of scripts honour this. A read-only table must have no items. */
  isReadonly = false;
  private ownsKeys = false;
  private slots: TextMap<LuaValue, number> | undefined = undefined;

  /** Takes over `items` and `hashValues`. It copies `hashKeys`, which must be distinct strings, before changing it. */
  constructor(
    public items: LuaValue[] = [],
    public hashKeys: LuaValue[] = EMPTY,
    public hashValues: LuaValue[] = EMPTY,
  ) {}

  static of(fields: Record<string, LuaValue>): LuaTable {
    return new LuaTable([], Object.keys(fields), Object.values(fields));
  }

  static readonlyOf(fields: Record<string, LuaValue>): LuaTable {
    const table = LuaTable.of(fields);
    table.isReadonly = true;
    return table;
  }

  get(key: LuaValue): LuaValue {
    return typeof key === "number" ? this.at(key) : this.field(key);
  }

  at(index: number): LuaValue {
    return index >= 1 && index <= this.items.length && Number.isInteger(index)
      ? this.items[index - 1]
      : this.field(index);
  }

  /** Looks in the hash part only. */
  field(key: LuaValue): LuaValue {
    const slot = this.slotOf(key);
    return slot < 0 ? undefined : this.hashValues[slot];
  }

  slotOf(key: LuaValue): number {
    const keys = this.hashKeys;
    if (keys.length === 0) return -1;
    if (keys.length <= MAX_SCANNED_KEYS) return keys.indexOf(key);
    if (this.slots === undefined) {
      this.slots = new TextMap();
      for (let slot = 0; slot < keys.length; slot++) this.slots.set(keys[slot], slot);
    }
    return this.slots.get(key) ?? -1;
  }

  /** The key must be neither nil nor NaN. */
  set(key: LuaValue, value: LuaValue): void {
    if (typeof key === "number") this.setAt(key, value);
    else this.setField(key, value);
  }

  setAt(index: number, value: LuaValue): void {
    const items = this.items;
    if (index === items.length + 1) {
      if (value === undefined) return;
      items.push(value);
      if (this.ownsKeys) this.pullFollowingItems();
    } else if (index === items.length && index > 0 && value === undefined) items.pop();
    else if (index >= 1 && index <= items.length && Number.isInteger(index)) items[index - 1] = value;
    else this.setField(index + 0, value);
  }

  /** Sets the keys from 1 on, as the list in a constructor does. It takes over `values`. */
  setItems(values: LuaValue[]): void {
    for (let at = values.length; at < this.items.length; at++) values.push(this.items[at]);
    this.items = values;
    this.hashKeys.forEach((key, slot) => {
      if (isArrayIndex(key) && key <= values.length) this.hashValues[slot] = undefined;
    });
    this.pullFollowingItems();
  }

  /** A border, as the `#` operator gives it. */
  length(): number {
    const items = this.items;
    let absent = items.length;
    if (absent === 0 || items[absent - 1] !== undefined) return absent;
    let present = 0;
    while (absent - present > 1) {
      const middle = (present + absent) >>> 1;
      if (items[middle - 1] === undefined) absent = middle;
      else present = middle;
    }
    return present;
  }

  advance(cursor: Cursor): Cursor {
    const { items, hashValues } = this;
    if (cursor >= 0) for (let at = cursor; at < items.length; at++) if (items[at] !== undefined) return at + 1;
    for (let slot = cursor < 0 ? -cursor : 0; slot < hashValues.length; slot++) {
      if (hashValues[slot] !== undefined) return ~slot;
    }
    return 0;
  }

  keyAt(cursor: Cursor): LuaValue {
    return cursor > 0 ? cursor : this.hashKeys[~cursor];
  }

  valueAt(cursor: Cursor): LuaValue {
    return cursor > 0 ? this.items[cursor - 1] : this.hashValues[~cursor];
  }

  /** Undefined for a key that the table cannot have held. */
  cursorOf(key: LuaValue): Cursor | undefined {
    if (key === undefined) return 0;
    const isIndex = isArrayIndex(key);
    if (isIndex && key <= this.items.length + 1) return key;
    const slot = this.slotOf(key);
    if (slot >= 0) return ~slot;
    // Clearing the last items during a traversal shortens the array.
    return isIndex ? key : undefined;
  }

  /** Makes this table show the fields of `other`. Neither may gain a key afterwards. */
  mirror(other: LuaTable): void {
    this.hashKeys = other.hashKeys;
    this.hashValues = other.hashValues;
    this.slots = other.slots;
  }

  private setField(key: LuaValue, value: LuaValue): void {
    const slot = this.slotOf(key);
    if (slot >= 0) this.hashValues[slot] = value;
    else if (value !== undefined) this.insert(key, value);
  }

  private insert(key: LuaValue, value: LuaValue): void {
    if (!this.ownsKeys) {
      const isEmpty = this.hashKeys.length === 0;
      this.hashKeys = isEmpty ? [key] : [...this.hashKeys, key];
      this.hashValues = isEmpty ? [value] : [...this.hashValues, value];
      this.ownsKeys = true;
    } else {
      this.hashKeys.push(key);
      this.hashValues.push(value);
    }
    const count = this.hashKeys.length;
    this.slots?.set(key, count - 1);
    if (count < MIN_REORGANIZED_KEYS || (count & (count - 1)) !== 0) return;
    if (typeof key === "number") this.growItems();
    if (count > MAX_SCANNED_KEYS) this.dropDeletedKeys();
  }

  private pullFollowingItems(): void {
    for (let slot = this.slotOf(this.items.length + 1); slot >= 0; slot = this.slotOf(this.items.length + 1)) {
      if (this.hashValues[slot] === undefined) return;
      this.items.push(this.hashValues[slot]);
      this.hashValues[slot] = undefined;
    }
  }

  /** Extends the items to the largest power of two that would be more than half full. */
  private growItems(): void {
    const { items, hashKeys, hashValues } = this;
    // Counting a long array for the sake of a few keys would not pay off.
    if (items.length > hashKeys.length * 16) return;
    const countByBits = new Array<number>(33).fill(0);
    for (let cursor = this.advance(0); cursor !== 0; cursor = this.advance(cursor)) {
      const key = this.keyAt(cursor);
      if (isArrayIndex(key) && key <= 2 ** MAX_ITEM_BITS) countByBits[32 - Math.clz32(key - 1)]++;
    }
    let size = 0;
    for (let bits = 0, count = 0; bits <= MAX_ITEM_BITS; bits++) {
      count += countByBits[bits];
      if (count > (1 << bits) / 2) size = 1 << bits;
    }
    if (size <= items.length) return;
    while (items.length < size) items.push(undefined);
    hashKeys.forEach((key, slot) => {
      if (!isArrayIndex(key) || key > size || hashValues[slot] === undefined) return;
      items[key - 1] = hashValues[slot];
      hashValues[slot] = undefined;
    });
    this.pullFollowingItems();
    this.dropDeletedKeys();
  }

  private dropDeletedKeys(): void {
    const values = this.hashValues;
    let liveCount = 0;
    for (const value of values) if (value !== undefined) liveCount++;
    if (liveCount * 2 > values.length) return;
    this.hashKeys = this.hashKeys.filter((_, slot) => values[slot] !== undefined);
    this.hashValues = values.filter((value) => value !== undefined);
    this.slots = undefined;
  }
}

export function isArrayIndex(key: LuaValue): key is number {
  return typeof key === "number" && key >= 1 && Number.isInteger(key);
}
