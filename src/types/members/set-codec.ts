import type { Bytes } from "../../memory/bytes.ts";
import { MAX_NAME_BYTES } from "../../memory/field-names.ts";
import { parseInt64 } from "../../memory/integers.ts";
import { prefixedSize, writePrefixed } from "../../memory/prefixed.ts";
import { RdbType } from "../../rdb/format.ts";
import { IntsetReader, type PackedReader } from "../../rdb/packed.ts";
import type { Codec } from "../codec.ts";
import { counted, repeated, single } from "../collection-decoder.ts";
import type { Packing } from "../packing.ts";
import type { SetValue } from "../set.ts";
import { MembersDecoder, pourNext } from "./codecs.ts";
import { MAX_PACKED_INTEGERS, MAX_PACKED_MEMBERS } from "./packed.ts";
import { Part } from "./record.ts";

function packSetMember(packing: Packing, member: Bytes): boolean {
  const integer = packing.variant ? undefined : parseInt64(member);
  const maxCount = integer === undefined ? MAX_PACKED_MEMBERS : MAX_PACKED_INTEGERS;
  if (member.length > MAX_NAME_BYTES || !packing.hasRoom(prefixedSize(member.length), maxCount)) return false;
  if (integer !== undefined && packing.count > 0 && integer <= packing.lastInteger) return false;
  if (!packing.isSurelyNew(member)) return false;
  if (integer === undefined) packing.variant = true;
  else packing.lastInteger = integer;
  return packing.took(writePrefixed(packing.block, packing.end, member));
}

class SetDecoder extends MembersDecoder<SetValue> {
  private readonly intset = new IntsetReader();
  protected readonly layouts = {
    [RdbType.set]: counted(() => this.add(this.input.string(this.first).bytes())),
    [RdbType.setIntset]: single(() => this.readRun(this.intset)),
    [RdbType.setListpack]: single(() => this.readRun(this.listpack)),
  };

  private readRun(reader: PackedReader): void {
    for (this.openRun(reader); reader.next(this.first); ) this.add(this.first.bytes());
  }

  private add(member: Bytes): void {
    if (this.view === undefined) {
      if (this.isTable(member) ? this.stage(member, undefined) : packSetMember(this.packing, member)) return;
    }
    if (!this.opened().add(member)) throw repeated(member);
  }

  /** Decided at the first member. */
  private isTable(member: Bytes): boolean {
    const { packing, partCount } = this;
    if (this.stagedCount > 0) return true;
    if (packing.count > 0 || partCount <= MAX_PACKED_MEMBERS) return false;
    packing.variant = partCount > MAX_PACKED_INTEGERS || parseInt64(member) === undefined;
    return packing.variant;
  }
}

export const setCodec: Codec<SetValue, number> = {
  forms: [RdbType.set, RdbType.setIntset, RdbType.setListpack],
  createDecoder: (input, target, type) => new SetDecoder(input, target, type),
  rdbType: () => RdbType.set,
  begin(set, output) {
    output.count(set.size);
    return 0;
  },
  resume: ({ members }, output, cursor) => pourNext(members, Part.name, output, cursor),
};
