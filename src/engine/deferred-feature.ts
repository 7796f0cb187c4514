/*
 * A feature whose code is loaded on first use. The source imports every feature plainly. The build puts each one that
 * is marked `onFirstUse` into a file of its own, and leaves its outline in its place: enough for COMMAND, access
 * control, routing and CONFIG. The code is loaded when a command runs or a dump holds one of its types.
 */
import type { Setting } from "../settings/setting.ts";
import type { RdbForm } from "../types/codec.ts";
import { Command, type CommandDeclaration } from "./command.ts";
import type { Feature } from "./feature.ts";

interface CommandOutline {
  readonly group: string;
  readonly category: string | undefined;
  readonly data: Record<string, unknown>;
  /** The names of the declaration's functions. */
  readonly functions: readonly string[];
}

/** All of a feature that is plain data. */
export interface Outline {
  readonly commands: readonly CommandOutline[];
  readonly forms: readonly RdbForm[];
  readonly module: Feature["module"];
}

type Functions = Record<string, (...values: unknown[]) => unknown>;

/** Marks a feature for the build. It makes its state on first use, and exports its settings from `settings.ts`. */
export function onFirstUse(feature: Feature): Feature {
  if (feature.start || feature.open || feature.debugCommands) throw new Error("this feature is needed from the start");
  return feature;
}

export function outlineOf({ commands = [], types = [], savedStates = [], module }: Feature): Outline {
  return {
    commands: commands.map(({ declaration, group, familyCategory }) => {
      const fields = Object.entries(declaration);
      const data = Object.fromEntries(fields.filter(([, value]) => typeof value !== "function"));
      const functions = fields.map(([name]) => name).filter((name) => !(name in data));
      return { group, category: familyCategory, data, functions };
    }),
    forms: [...types.flatMap(({ codec }) => codec.forms), ...savedStates.map(({ name }) => name)],
    module,
  };
}

export function deferredFeature(outline: Outline, settings: readonly Setting[], importFeature: () => Feature): Feature {
  let loaded: readonly Command[] | undefined;
  const load = (): readonly Command[] => {
    if (loaded !== undefined) return loaded;
    const whole = importFeature();
    Object.assign(feature, whole, { commands });
    loaded = whole.commands ?? [];
    for (const [index, command] of commands.entries()) command.run = loaded[index].run;
    return loaded;
  };
  const commands = outline.commands.map(({ group, category, data, functions }, index) => {
    for (const name of functions) {
      data[name] = (...values: unknown[]) => (load()[index].declaration as unknown as Functions)[name](...values);
    }
    return new Command(data as unknown as CommandDeclaration, group, category);
  });
  const feature: Feature = {
    commands,
    settings,
    module: outline.module,
    loadFor: (form) => void (outline.forms.includes(form) && load()),
  };
  return feature;
}
