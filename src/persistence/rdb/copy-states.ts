import type { Engine } from "../../engine/engine.ts";
import type { LoadedState, SavedState } from "../../engine/feature.ts";
import { Bytes } from "../../memory/bytes.ts";
import { RdbInput } from "../../rdb/input.ts";
import { ModuleInput, ModuleOutput, type Reading } from "../../rdb/module-format.ts";
import { RdbOutput } from "../../rdb/output.ts";

/** When Redis saves the state of a module. A reader goes by this number, not by the place in the dump. */
export function stageOf(state: SavedState): number {
  return state.isAfterKeys ? 2 : 1;
}

/** Copies of the features' own states, such as the definitions of indexes, for another engine to take. */
export function copyStates(engine: Engine): LoadedState[] {
  return engine.catalog.savedStates
    .filter((state) => state.isUsed(engine))
    .map((state) => loadState(state, saveState(state, engine)));
}

export function saveState(state: SavedState, engine: Engine): Bytes {
  const output = new RdbOutput();
  state.save(engine, new ModuleOutput(output).integer(state.version));
  return new Bytes().point(output.block, 0, output.length);
}

/** Reads what `saveState` gave. */
export function loadState(state: SavedState, { block, start, end }: Bytes): LoadedState {
  const input = new ModuleInput(Object.assign(new RdbInput(), { block, position: start, end }));
  function* load(): Reading<LoadedState> {
    return yield* state.load(input, yield* input.unsigned(), stageOf(state));
  }
  const steps = load();
  let next = steps.next();
  for (; !next.done; next = steps.next()) next.value();
  return next.value;
}
