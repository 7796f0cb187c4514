import { Libraries } from "../../commands/scripting/libraries.ts";
import type { Engine } from "../../engine/engine.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { DamageError, printable } from "../../rdb/damage.ts";
import { Opcode } from "../../rdb/format.ts";
import type { RdbOutput } from "../../rdb/output.ts";

export function writeLibraries(sources: Iterable<string>, output: RdbOutput): void {
  for (const source of sources) output.byte(Opcode.library).text(source);
}

export function replaceLibraries(engine: Engine, sources: readonly string[]): void {
  try {
    engine.service(Libraries).restore(sources, "flush");
  } catch (error) {
    throw error instanceof ReplyError
      ? new DamageError(`a library that fails with ${printable(error.message)}`)
      : error;
  }
}
