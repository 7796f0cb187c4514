import { DamageError } from "../../rdb/damage.ts";
import { RdbType } from "../../rdb/format.ts";
import type { Item } from "../../rdb/item.ts";
import type { PackedReader } from "../../rdb/packed.ts";
import { type Codec, STEP_BYTES, STEP_ELEMENTS } from "../codec.ts";
import { CollectionDecoder, counted, repeated, single } from "../collection-decoder.ts";
import { COUNTED_HEADER } from "../counted.ts";
import { packScoredMember } from "./packed.ts";
import type { ZSetValue } from "./zset.ts";

/** In place of the length of a score's text. */
const SPECIAL_SCORES: Record<number, number | undefined> = { 253: Number.NaN, 254: Infinity, 255: -Infinity };

class ZSetDecoder extends CollectionDecoder<ZSetValue> {
  protected readonly header = COUNTED_HEADER;
  protected readonly layouts = {
    [RdbType.zsetText]: counted(() => this.add(this.input.string(this.first), this.readTextScore())),
    [RdbType.zset]: counted(() => this.add(this.input.string(this.first), this.input.double())),
    [RdbType.zsetZiplist]: single(() => this.readRun(this.ziplist)),
    [RdbType.zsetListpack]: single(() => this.readRun(this.listpack)),
  };

  private readRun(reader: PackedReader): void {
    for (this.openRun(reader); reader.next(this.first); ) this.add(this.first, reader.expect(this.second).number());
  }

  private readTextScore(): number {
    const length = this.input.byte();
    const special = SPECIAL_SCORES[length];
    if (special !== undefined) return special;
    this.second.pointAt(this.input.block, this.input.take(length), length);
    return this.second.number();
  }

  private add(item: Item, score: number): void {
    if (Number.isNaN(score)) throw new DamageError("a score that is not a number");
    const member = item.bytes();
    if (this.view === undefined && packScoredMember(this.packing, member, score)) return;
    const zset = this.opened();
    const { size } = zset;
    zset.set(member, score);
    if (zset.size === size) throw repeated(member);
  }
}

export const zsetCodec: Codec<ZSetValue, number> = {
  forms: [RdbType.zsetText, RdbType.zset, RdbType.zsetZiplist, RdbType.zsetListpack],
  createDecoder: (input, target, type) => new ZSetDecoder(input, target, type),
  rdbType: () => RdbType.zset,
  begin(zset, output) {
    output.count(zset.size);
    return 0;
  },
  resume(zset, output, rank) {
    const walk = zset.walk(rank, Math.min(STEP_ELEMENTS, zset.size - rank));
    const limit = output.length + STEP_BYTES;
    let end = rank;
    for (; output.length < limit && walk.next(); end++) output.string(walk.member).double(walk.score);
    return end < zset.size ? end : undefined;
  },
};
