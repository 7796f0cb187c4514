// What the page asks of the console's process. Each call is a POST of JSON to api/NAME.
import type { Bytes } from "../client/text.ts";

/** A RESP2 reply. Integers and statuses are strings too. */
export type Value = Bytes | null | Value[] | { error: string };

export interface KeyEntry {
  key: Bytes;
  type: string;
  /** Bytes of memory, or 0 when not asked for. */
  size: number;
}

export interface Calls {
  target(request: object): { address: string; db: number };
  sample(request: object): { info: string; pingMs: number };
  commands(request: { db: number; commands: Bytes[][] }): Value[];
  keys(request: { db: number; cursor: string; pattern: Bytes; withMemory: boolean }): {
    cursor: string;
    keys: KeyEntry[];
  };
  /** A line from the command box. Each `session` has a connection of its own, which starts in `db`. */
  run(request: {
    session: string;
    db: number;
    line: string;
    isConfirmed: boolean;
  }): { question: string } | { prompt: string; output: string; isError: boolean };
}

export type RequestOf<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type ResultOf<Name extends keyof Calls> = ReturnType<Calls[Name]>;
