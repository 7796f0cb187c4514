import type { RdbOutput } from "../../rdb/output.ts";
import { TypeId, type View } from "../../types/value.ts";
import { bloomEncoder } from "./bloom.ts";
import type { Encoder } from "./encoder.ts";
import { listEncoder } from "./list.ts";
import { hashEncoder, setEncoder } from "./members.ts";
import { streamEncoder } from "./stream.ts";
import { stringEncoder } from "./string.ts";
import { zsetEncoder } from "./zset.ts";

const ENCODERS: Record<TypeId, Encoder> = {
  [TypeId.string]: stringEncoder,
  [TypeId.list]: listEncoder,
  [TypeId.set]: setEncoder,
  [TypeId.zset]: zsetEncoder,
  [TypeId.hash]: hashEncoder,
  [TypeId.stream]: streamEncoder,
  [TypeId.bloom]: bloomEncoder,
};

export const encoderOf = (typeId: TypeId): Encoder => ENCODERS[typeId];

export function writeWholeValue(encoder: Encoder, view: View, output: RdbOutput, rdbType: number): void {
  let cursor = encoder.begin(view, output, rdbType);
  while (cursor !== undefined) cursor = encoder.resume(view, output, cursor);
}
