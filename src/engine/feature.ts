import type { Bytes } from "../memory/bytes.ts";
import type { Memory } from "../memory/memory.ts";
import type { ModuleInput, ModuleOutput, Reading } from "../rdb/module-format.ts";
import type { Setting } from "../settings/setting.ts";
import type { RdbForm } from "../types/codec.ts";
import type { ValueType } from "../types/value.ts";
import type { Call } from "./call.ts";
import type { Client } from "./client.ts";
import type { Command, CommandDeclaration } from "./command.ts";
import { CommandTable } from "./command-table.ts";
import type { Engine } from "./engine.ts";
import { engineSettings } from "./settings.ts";

export type InfoFields = Record<string, string | number | bigint>;

export type ClientType = "normal" | "master" | "replica" | "pubsub";

/** What a feature adds to a client's line in CLIENT LIST. */
export interface ClientFacts {
  readonly type?: ClientType;
  /** Redis's letters, such as "P". */
  readonly flags?: string;
  /** They replace the defaults, such as `sub=0` and `user=default`. */
  readonly fields?: InfoFields;
}

/** A subcommand of DEBUG. Its arity counts DEBUG too. */
export type DebugCommand = Pick<CommandDeclaration, "name" | "summary" | "arguments" | "arity" | "run">;

/** Gives an engine the state that was read from a dump, once all the keys are in place. It must not fail. */
export type LoadedState = (engine: Engine) => void;

/** A feature's own state in a dump, saved as a Redis module saves its auxiliary data. */
export interface SavedState {
  /** The module type's nine letters. */
  readonly name: string;
  /** The encoding version that `save` writes. */
  readonly version: number;
  /** Marks it as one that Redis saves after the keys, where its module reads it only so. */
  readonly isAfterKeys?: boolean;
  /** An unused state is left out, so that a server without the feature can load the dump. */
  isUsed(engine: Engine): boolean;
  /** Runs at the instant of a snapshot. */
  save(engine: Engine, output: ModuleOutput): void;
  /** Changes nothing, and may throw a `DamageError`. `when` is 1 before the keys, and 2 after them. */
  load(input: ModuleInput, version: number, when: number): Reading<LoadedState>;
  /** A dump is about to replace all the data. */
  clear(engine: Engine): void;
  readonly cache?: SavedCache;
}

/** What a state could work out again from the keys, but slowly. It is saved after them, where Redis passes over it. */
export interface SavedCache {
  /** Runs at the instant of a snapshot. What it clones is counted in `memory`. */
  freeze(engine: Engine, memory: Memory): FrozenCache[];
  /** Runs once the state and the keys are in place. It passes over pieces that it cannot use. */
  install(engine: Engine, pieces: readonly Buffer[]): void;
}

export interface FrozenCache {
  /** One step's worth, valid until the next call. Undefined at the end. */
  nextPiece(): Bytes | undefined;
  release(): void;
}

/** A part of the product. `features.ts` lists them all. */
export interface Feature {
  readonly commands?: readonly Command[];
  /** The Redis module that it stands in for, as MODULE LIST names it. */
  readonly module?: { readonly name: string; readonly version: number };
  readonly types?: readonly ValueType[];
  readonly savedStates?: readonly SavedState[];
  readonly settings?: readonly Setting[];
  /** Fields for INFO, by section name in lower case. Several features may add to one section. */
  readonly info?: Readonly<Record<string, (engine: Engine) => InfoFields>>;
  readonly debugCommands?: readonly DebugCommand[];
  describeClient?(client: Client): ClientFacts | undefined;
  /** Logs a client in under a name that is the feature's own, or throws. False for any other name. */
  authenticate?(call: Call, name: string, password: string): boolean;
  /** Of a feature whose code is loaded on first use: the forms in a dump that need it, and what loads it. */
  readonly forms?: readonly RdbForm[];
  load?(): Feature;
  /** Runs as the engine is made. Keep it cheap: a test suite opens hundreds of engines. */
  start?(engine: Engine): void;
  /** Runs once the server listens, in the order of the list. The instance is ready when all have resolved. */
  open?(engine: Engine): Promise<void>;
  /** Runs at shutdown, in reverse order, after the clients have gone. */
  close?(engine: Engine): Promise<void>;
}

/** What the features declare, indexed once for all the engines in a process. */
export class Catalog {
  readonly commands: CommandTable;
  readonly commandIdCount: number;
  readonly debugCommands: readonly DebugCommand[];
  readonly settings: readonly Setting[];
  readonly settingsByName = new Map<string, Setting>();

  constructor(readonly features: readonly Feature[]) {
    this.commands = new CommandTable(features.flatMap((feature) => feature.commands ?? []));
    this.commandIdCount = this.commands.idCount;
    this.debugCommands = features.flatMap((feature) => feature.debugCommands ?? []);
    this.settings = [...engineSettings, ...features.flatMap((feature) => feature.settings ?? [])];
    for (const setting of this.settings) {
      for (const name of [setting.name, ...(setting.aliases ?? [])]) {
        if (this.settingsByName.has(name)) throw new Error(`the setting ${name} is declared twice`);
        this.settingsByName.set(name, setting);
      }
    }
  }

  /** Those of the features that have been loaded. No other can have any state. */
  get savedStates(): SavedState[] {
    return this.features.flatMap((feature) => feature.savedStates ?? []);
  }

  typeOfForm(form: RdbForm): ValueType | undefined {
    this.loadFor(form);
    return this.features.flatMap((feature) => feature.types ?? []).find(({ codec }) => codec.forms.includes(form));
  }

  stateNamed(name: string): SavedState | undefined {
    this.loadFor(name);
    return this.savedStates.find((state) => state.name === name);
  }

  private loadFor(form: RdbForm): void {
    for (const feature of this.features) if (feature.forms?.includes(form)) feature.load?.();
  }
}
