// The inputs of ZUNION, ZINTER and ZDIFF, which may be sorted sets, plain sets or missing keys.

import type { Keys } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { SetType, type SetValue } from "../../types/set.ts";
import { ZSet, type ZSetValue } from "../../types/zset/zset.ts";

/** The score of every member of a plain set. */
const PLAIN_SCORE = 1;

export class Operand {
  weight = 1;
  readonly size: number;
  private readonly sorted: ZSetValue | undefined;
  private readonly plain: SetValue | undefined;

  constructor(db: Keys, key: Bytes) {
    const entry = db.use(key);
    this.plain = entry?.type === SetType ? entry.as(SetType) : undefined;
    this.sorted = this.plain === undefined ? entry?.as(ZSet) : undefined;
    this.size = this.sorted?.size ?? this.plain?.size ?? 0;
  }

  scoreOf(member: Bytes): number | undefined {
    return this.plain?.has(member) ? PLAIN_SCORE : this.sorted?.scoreOf(member);
  }

  /** Visits the members until `visit` returns true. `probed` is an operand that `visit` looks each one up in. */
  walk(visit: (member: Bytes, score: number) => unknown, probed?: Operand): void {
    this.plain?.walk((member) => visit(member, PLAIN_SCORE));
    if (this.sorted === undefined) return;
    const walk = this.sorted.walk().probing(probed?.sorted?.table);
    while (walk.next()) if (visit(walk.member, walk.score) === true) return;
  }
}
