import type { Engine } from "../../engine/engine.ts";
import type { LoadedState, SavedState } from "../../engine/feature.ts";
import { RdbInput } from "../../rdb/input.ts";
import { ModuleInput, ModuleOutput } from "../../rdb/module-format.ts";
import { RdbOutput } from "../../rdb/output.ts";

/** When Redis saves the state of a module. A reader goes by this number, not by the place in the dump. */
export function stageOf(state: SavedState): number {
  return state.isAfterKeys ? 2 : 1;
}

/** Copies of the features' own states, such as the definitions of indexes, for another engine to take. */
export function copyStates(engine: Engine): LoadedState[] {
  return engine.catalog.savedStates
    .filter((state) => state.isUsed(engine))
    .map((state) => {
      const output = new RdbOutput();
      state.save(engine, new ModuleOutput(output));
      const input = Object.assign(new RdbInput(), { block: output.block, end: output.length });
      const steps = state.load(new ModuleInput(input), state.version, stageOf(state));
      let next = steps.next();
      for (; !next.done; next = steps.next()) next.value();
      return next.value;
    });
}
