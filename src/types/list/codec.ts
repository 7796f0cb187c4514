import type { Bytes } from "../../memory/bytes.ts";
import { DamageError } from "../../rdb/damage.ts";
import { RdbType } from "../../rdb/format.ts";
import type { PackedReader } from "../../rdb/packed.ts";
import type { Codec } from "../codec.ts";
import { CollectionDecoder, counted, single } from "../collection-decoder.ts";
import type { ListValue } from "./list.ts";
import { LIST_HEADER, packListItem } from "./packed.ts";

/** Finding an index takes a walk along its chunk, so the steps are long. */
const STEP_BYTES = 16 * 1024;
const PLAIN_NODE = 1;
const PACKED_NODE = 2;

class ListDecoder extends CollectionDecoder<ListValue> {
  protected readonly header = LIST_HEADER;
  protected readonly layouts = {
    [RdbType.list]: counted(() => this.add(this.input.string(this.first).bytes())),
    [RdbType.listZiplist]: single(() => this.readRun(this.ziplist)),
    [RdbType.listZiplists]: counted(() => this.readRun(this.ziplist)),
    [RdbType.listListpacks]: counted(() => this.readNode()),
  };

  private readNode(): void {
    const container = this.input.length();
    if (container === PACKED_NODE) this.readRun(this.listpack);
    else if (container === PLAIN_NODE) this.add(this.input.string(this.first).bytes());
    else throw new DamageError(`an unknown kind of list node ${container}`);
  }

  private readRun(reader: PackedReader): void {
    for (this.openRun(reader); reader.next(this.first); ) this.add(this.first.bytes());
  }

  private add(item: Bytes): void {
    if (this.view !== undefined || !packListItem(this.packing, item)) this.opened().push("right", item);
  }
}

export const listCodec: Codec<ListValue, number> = {
  forms: [RdbType.list, RdbType.listZiplist, RdbType.listZiplists, RdbType.listListpacks],
  createDecoder: (input, target, type) => new ListDecoder(input, target, type),
  rdbType: () => RdbType.list,
  begin(list, output) {
    output.count(list.length);
    return 0;
  },
  resume(list, output, from) {
    const { length } = list;
    const cursor = list.seek(from);
    const limit = output.length + STEP_BYTES;
    let index = from;
    for (; index < length && output.length < limit; index++) output.string(cursor.next());
    return index < length ? index : undefined;
  },
};
