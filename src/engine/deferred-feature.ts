/*
 * A feature whose code is loaded on first use. The source imports every feature plainly. The build puts each one that
 * is marked `onFirstUse` into a file of its own, and leaves its outline in its place: enough for COMMAND, access
 * control, routing and CONFIG. The code is loaded when a command runs or a dump holds one of its types.
 */
import type { Setting } from "../settings/setting.ts";
import type { RdbForm } from "../types/codec.ts";
import { Command, type CommandDeclaration } from "./command.ts";
import type { Engine } from "./engine.ts";
import type { DebugCommand, Feature, InfoFields } from "./feature.ts";
import { type KeySpec, keySpec } from "./key-spec.ts";

/** A declaration's plain data, and the names of its functions. */
interface Sketch {
  readonly data: Record<string, unknown>;
  readonly functions: readonly string[];
}

/** What many commands of a feature have alike. */
interface Traits extends Sketch {
  readonly group: string;
  readonly category: string | undefined;
}

/** All of a feature that is plain data, but for its commands' documentation. Every start reads it, so it is kept short. */
export interface Outline {
  readonly traits: readonly Traits[];
  /** For each: the index of its traits, and the rest of its declaration. */
  readonly commands: readonly [number, Partial<CommandDeclaration>][];
  readonly debugCommands: readonly Sketch[];
  readonly forms: readonly RdbForm[];
  /** The fields of INFO that are zero until it is used. */
  readonly info: Readonly<Record<string, InfoFields>>;
  readonly module: Feature["module"];
}

/**
 * Marks a feature for the build. It makes its state on first use, and exports its settings from `settings.ts`.
 * Its `start` and `open` must have nothing to do for an engine of which `isNeededAtStart` is false.
 */
export function onFirstUse(feature: Feature, isNeededAtStart?: (engine: Engine) => boolean): Feature {
  if (!isNeededAtStart && (feature.start || feature.open)) throw new Error("this feature is needed from the start");
  if (!isNeededAtStart || !feature.load) return feature;
  const start = (engine: Engine): void => {
    if (isNeededAtStart(engine)) feature.load?.().start?.(engine);
  };
  return Object.assign(feature, { start });
}

function sketchOf(declaration: object): Sketch {
  const fields = Object.entries(declaration);
  const data = Object.fromEntries(fields.filter(([, value]) => typeof value !== "function"));
  return { data, functions: fields.map(([name]) => name).filter((name) => !(name in data)) };
}

/** A declaration whose functions call those of the whole one. */
function filledIn<Declaration>({ data, functions }: Sketch, whole: () => Declaration): Declaration {
  for (const name of functions) {
    data[name] = (...values: unknown[]) => (whole() as Record<string, (...all: unknown[]) => unknown>)[name](...values);
  }
  return data as Declaration;
}

/** `unused` is an engine that has run no command. */
export function outlineOf(feature: Feature, unused: Engine): Outline {
  const { commands = [], debugCommands = [], types = [], savedStates = [], info = {}, module } = feature;
  const zeros = (fields: InfoFields): InfoFields =>
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value === 0 || value === "0B"));
  const traits: string[] = [];
  const rows = commands.map(({ declaration, group, familyCategory }): Outline["commands"][number] => {
    const { name, arity, event, summary, since, complexity, arguments: syntax = "", ...common } = declaration;
    const text = JSON.stringify({ ...sketchOf(common), group, category: familyCategory });
    if (!traits.includes(text)) traits.push(text);
    // The look-ahead finds members by the syntax.
    return [traits.indexOf(text), { name, arity, event, arguments: /member|field/.test(syntax) ? syntax : undefined }];
  });
  return {
    traits: traits.map((text) => JSON.parse(text)),
    commands: rows,
    debugCommands: debugCommands.map(sketchOf),
    forms: [...types.flatMap(({ codec }) => codec.forms), ...savedStates.map(({ name }) => name)],
    info: Object.fromEntries(Object.entries(info).map(([section, fieldsOf]) => [section, zeros(fieldsOf(unused))])),
    module,
  };
}

export function deferredFeature(outline: Outline, settings: readonly Setting[], importFeature: () => Feature): Feature {
  let whole: Required<Feature> | undefined;
  const load = (): Required<Feature> => {
    if (whole !== undefined) return whole;
    whole = importFeature() as Required<Feature>;
    Object.assign(feature, whole, { commands });
    for (const [index, command] of commands.entries()) command.run = whole.commands[index].run;
    return whole;
  };
  for (const { data } of outline.traits) {
    // JSON drops what is undefined, which would give the look-ahead specs of a second shape.
    data.keys &&= (data.keys as KeySpec[]).map((spec) => keySpec(spec.flags, spec.index, spec));
  }
  const commands = outline.commands.map((row, index) => {
    const { data, functions, group, category } = outline.traits[row[0]];
    const sketch = { data: Object.assign(row[1], data), functions };
    return new Command(
      filledIn<CommandDeclaration>(sketch, () => load().commands[index].declaration),
      group,
      category,
    );
  });
  const feature: Feature = {
    commands,
    settings,
    debugCommands: outline.debugCommands.map((sketch, index) =>
      filledIn<DebugCommand>(sketch, () => load().debugCommands[index]),
    ),
    info: Object.fromEntries(Object.entries(outline.info).map(([section, fields]) => [section, () => fields])),
    module: outline.module,
    forms: outline.forms,
    load,
  };
  return feature;
}
