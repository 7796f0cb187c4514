import type { Store } from "../../keyspace/store.ts";
import { TypeId, type View } from "../../types/value.ts";
import type { RdbOutput } from "../rdb/output.ts";
import type { Encoder } from "./encoder.ts";
import { listEncoder } from "./list.ts";
import { stringEncoder } from "./string.ts";

const ENCODERS: Partial<Record<TypeId, Encoder>> = {
  [TypeId.string]: stringEncoder,
  [TypeId.list]: listEncoder,
};

export function encoderOf(typeId: TypeId): Encoder {
  const encoder = ENCODERS[typeId];
  if (encoder === undefined) throw new Error(`a value of type ${TypeId[typeId]} cannot be saved`);
  return encoder;
}

export function writeWholeValue(encoder: Encoder, view: View, output: RdbOutput): void {
  for (let cursor = encoder.begin(view, output); cursor !== undefined; ) cursor = encoder.resume(view, output, cursor);
}

export function hasFieldDeadlines(_store: Store): boolean {
  return false;
}
