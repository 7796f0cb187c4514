import type { Engine } from "../../engine/engine.ts";
import { DamageError } from "../damage.ts";
import type { RdbOutput } from "../rdb/output.ts";

export function writeLibraries(_engine: Engine, _output: RdbOutput): void {}

export function replaceLibraries(_engine: Engine, codes: readonly Buffer[]): void {
  if (codes.length > 0) throw new DamageError("a function library");
}
