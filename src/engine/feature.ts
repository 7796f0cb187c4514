import type { Setting } from "../settings/setting.ts";
import type { Command } from "./command.ts";
import { CommandTable } from "./command-table.ts";
import type { Engine } from "./engine.ts";
import { engineSettings } from "./settings.ts";

export type InfoFields = Record<string, string | number | bigint>;

/** A part of the product. `features.ts` lists them all. */
export interface Feature {
  readonly commands?: readonly Command[];
  readonly settings?: readonly Setting[];
  /** Fields for INFO, by section name in lower case. Several features may add to one section. */
  readonly info?: Readonly<Record<string, (engine: Engine) => InfoFields>>;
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
  readonly settings: readonly Setting[];
  readonly settingsByName = new Map<string, Setting>();

  constructor(readonly features: readonly Feature[]) {
    this.commands = new CommandTable(features.flatMap((feature) => feature.commands ?? []));
    this.commandIdCount = this.commands.idCount;
    this.settings = [...engineSettings, ...features.flatMap((feature) => feature.settings ?? [])];
    for (const setting of this.settings) {
      for (const name of [setting.name, ...(setting.aliases ?? [])]) {
        if (this.settingsByName.has(name)) throw new Error(`the setting ${name} is declared twice`);
        this.settingsByName.set(name, setting);
      }
    }
  }
}
