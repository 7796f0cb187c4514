import type { Command } from "../test/support/resp.ts";
import type { Server, ServerArguments } from "../test/support/servers.ts";
import type { Load } from "./load.ts";

/** A load that runs `count` times, as when it fills a server. */
export interface Fill extends Load {
  count: number;
}

/** A load whose speed is measured. */
export interface Workload extends Load {
  name: string;
  /** Rows of one family get a mean of their own. */
  family?: string;
  /** Neighbouring workloads with the same arguments share one server, and what it holds. */
  serverArguments?: ServerArguments;
  /** For a row with a newer option: a command that only servers with that option have. */
  needs?: string;
  /** Sent first. */
  setUp?: Command[];
  /** Each object is run once for each server, however many workloads name it. */
  preload?: Fill[];
  /** For a load that uses data up. It runs in rounds of `refill.count`, each after an untimed refill. */
  refill?: Fill;
  /** Anything else that it needs, such as subscribers or a replica. Gives the function that undoes it. */
  prepare?: (server: Server, context: Context) => Promise<() => unknown>;
}

export interface Context {
  /** Starts the binary being measured, on the server's core. It is stopped for you. */
  start: (args?: ServerArguments) => Promise<Server>;
  /** Like `start`, but on the load's core: for a server that the measured one works with. */
  startHelper: (args?: ServerArguments) => Promise<Server>;
  seconds: number;
  /** A size, multiplied by `--scale`. */
  scaled: (count: number) => number;
}

/** Anything that is not a rate of requests. It gives figures by label; put the unit in the label. */
export interface Measurement {
  name: string;
  measure: (context: Context) => Promise<Record<string, number>>;
}

/** What a file in suites/ exports by default. */
export interface Suite {
  title: string;
  target: string;
  /** Also measures a server that answers with a constant. Its requests must have no "*" in their words. */
  hasFloor?: boolean;
  workloads?: Workload[];
  measurements?: Measurement[];
}
