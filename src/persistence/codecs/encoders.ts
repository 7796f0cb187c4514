import { TypeId, type View } from "../../types/value.ts";
import type { RdbOutput } from "../rdb/output.ts";
import type { Encoder } from "./encoder.ts";
import { listEncoder } from "./list.ts";
import { hashEncoder, setEncoder } from "./members.ts";
import { stringEncoder } from "./string.ts";
import { zsetEncoder } from "./zset.ts";

const ENCODERS: Partial<Record<TypeId, Encoder>> = {
  [TypeId.string]: stringEncoder,
  [TypeId.list]: listEncoder,
  [TypeId.set]: setEncoder,
  [TypeId.zset]: zsetEncoder,
  [TypeId.hash]: hashEncoder,
};

export function encoderOf(typeId: TypeId): Encoder {
  const encoder = ENCODERS[typeId];
  if (encoder === undefined) throw new Error(`a value of type ${TypeId[typeId]} cannot be saved`);
  return encoder;
}

export function writeWholeValue(encoder: Encoder, view: View, output: RdbOutput, rdbType: number): void {
  let cursor = encoder.begin(view, output, rdbType);
  while (cursor !== undefined) cursor = encoder.resume(view, output, cursor);
}
