import { Bytes } from "../../../memory/bytes.ts";
import type { Arena } from "./arena.ts";
import { Names } from "./names.ts";
import { type IsBefore, type Place, SortedList } from "./sorted-list.ts";

/** As many as a double holds exactly. */
const KEY_BYTES = 6;

/** A number that orders byte strings by how they begin. */
function leadingKey(name: Bytes): number {
  let key = 0;
  for (let at = 0; at < KEY_BYTES; at++) key = key * 256 + (at < name.length ? name.at(at) : 0);
  return key;
}

/** Names that can also be walked in the order of their bytes. */
export class Vocabulary extends Names {
  private readonly order: SortedList;
  private readonly other = new Bytes();

  constructor(arena: Arena) {
    super(arena);
    this.order = new SortedList(arena);
  }

  override add(name: Bytes): number {
    const id = super.add(name);
    try {
      this.order.insert(leadingKey(name), id, this.before(name));
    } catch (error) {
      super.remove(id);
      throw error;
    }
    return id;
  }

  override remove(id: number): void {
    this.order.removeAt(this.seek(this.nameOf(id)));
    super.remove(id);
  }

  /** The first name that is not before `name`. */
  seek(name: Bytes): Place {
    return this.order.seek(leadingKey(name), this.before(name));
  }

  /** The first name after all those that begin with `prefix`. */
  seekPast(prefix: Bytes): Place {
    const isExact = prefix.length >= KEY_BYTES;
    const key = leadingKey(prefix) + (isExact ? 0 : 256 ** (KEY_BYTES - prefix.length) - 1);
    return this.order.seek(key, (id) => {
      const name = this.nameOf(id, this.other);
      return name.point(name.block, name.start, Math.min(name.length, prefix.length)).compare(prefix) <= 0;
    });
  }

  /** Visits the names that begin with `prefix` in order, until `visit` returns false. */
  walk(prefix: Bytes, visit: (id: number) => boolean): void {
    const end = this.seekPast(prefix);
    const place = this.seek(prefix);
    while ((place.leaf !== end.leaf || place.at !== end.at) && visit(place.id)) place.advance();
  }

  private before(name: Bytes): IsBefore {
    return (id) => this.nameOf(id, this.other).compare(name) < 0;
  }
}
