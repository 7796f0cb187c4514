import type { Argument, Command } from "../../support/resp.ts";
import type { Generator } from "./generator.ts";
import type { Normaliser } from "./normalisers.ts";

/** Makes a command, or several that must be sent together. */
export type Maker = (g: Generator) => Command | Command[];

export interface Form {
  make: Maker;
  /** How often it is chosen; a bare maker has 1. */
  weight?: number;
  /** The oldest oracle that answers it as merzdb should. */
  since?: string;
}

/** What a file in families/ exports by default. Tables are by command name in capitals, and hold in every run. */
export interface Family {
  forms: (Maker | Form)[];
  /** The module that the oracle needs, as MODULE LIST names it. Such a family plants no keys. */
  module?: string;
  /** Creates a key of the family's type. Every run plants these, so that commands meet all the types. */
  plant?: (key: string, g: Generator) => Command;
  /** Sent, and compared, before each run that includes the family. */
  setUp?: Command[];
  normalise?: Record<string, Normaliser>;
  /** Vetoes a command after mutation, when it would block, depend on timing, or be answered otherwise by an old oracle. */
  avoid?: Record<string, (command: string[], g: Generator) => boolean>;
}

export const since = (version: string, make: Maker): Form => ({ make, since: version });

export const weighted = (weight: number, make: Maker): Form => ({ make, weight });

/** Marks a command that the mutator must leave alone. */
export const exact = (...command: Argument[]): Command => Object.freeze(command);

export const isExact = (command: Command): boolean => Object.isFrozen(command);

export const nameOf = (command: readonly string[]): string => command[0].toUpperCase();

export const hasWord = (command: readonly string[], word: string): boolean =>
  command.some((argument) => argument.toUpperCase() === word);
