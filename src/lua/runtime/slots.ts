import type { LuaValue } from "./values.ts";

/** V8 hashes a longer string by its length alone, so in a Map all keys of one length would collide. */
const MAX_HASHED_LENGTH = 16_383;

/** Where each key is in a table's hash part. */
export class Slots {
  private readonly byKey = new Map<LuaValue, number>();
  /** A long key is cut into pieces, and its first leads to the slots of its rest. */
  private byFirstPiece: Map<string, Slots> | undefined = undefined;

  get(key: LuaValue): number | undefined {
    if (typeof key !== "string" || key.length <= MAX_HASHED_LENGTH) return this.byKey.get(key);
    return this.follow(key, false)?.byKey.get(lastPiece(key));
  }

  set(key: LuaValue, slot: number): void {
    if (typeof key !== "string" || key.length <= MAX_HASHED_LENGTH) this.byKey.set(key, slot);
    else this.follow(key, true)?.byKey.set(lastPiece(key), slot);
  }

  private follow(key: string, mayAdd: boolean): Slots | undefined {
    let level: Slots | undefined = this;
    for (let end = MAX_HASHED_LENGTH; level !== undefined && end <= key.length; end += MAX_HASHED_LENGTH) {
      const piece = key.slice(end - MAX_HASHED_LENGTH, end);
      level.byFirstPiece ??= new Map();
      if (mayAdd && !level.byFirstPiece.has(piece)) level.byFirstPiece.set(piece, new Slots());
      level = level.byFirstPiece.get(piece);
    }
    return level;
  }
}

function lastPiece(key: string): string {
  return key.slice(key.length - (key.length % MAX_HASHED_LENGTH));
}
