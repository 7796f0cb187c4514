// What the page asks of the console's process. Each call is a POST of JSON to api/NAME.
import type { Bytes } from "../client/text.ts";
import type { ClusterNode } from "./cluster-nodes.ts";

/** A RESP2 reply. Integers and statuses are strings too. */
export type Value = Bytes | null | Value[] | { error: string };

/** As a `node`: the server that the console was started for. */
export const HOME = "";

export interface Scope {
  db: number;
  /** `HOME`, or the address of a node of its cluster. Without one, any node that answers will do. */
  node?: string;
}

export interface KeyEntry {
  key: Bytes;
  type: string;
  /** Bytes of memory, or 0 when not asked for. */
  size: number;
  /** Absent when the key never expires, or memory was asked for. */
  ttlMs?: number;
}

/** Where the scan stands on each node that has more keys. */
export type Cursors = [node: string, cursor: string][];

export interface Cluster {
  nodes: ClusterNode[];
  isUp: boolean;
  /** The cluster's own address for `HOME`. */
  homeAddress: string;
}

export interface Calls {
  target(request: object): { address: string; db: number };
  sample(request: { node: string }): { info: string; pingMs: number };
  cluster(request: object): Cluster | null;
  commands(request: Scope & { commands: Bytes[][] }): Value[];
  /** Starts without `cursors`, and then tells the `total` number of keys. `gaps` names the nodes that it gave up on. */
  keys(request: { db: number; cursors?: Cursors; pattern: Bytes; withMemory: boolean }): {
    cursors: Cursors;
    keys: KeyEntry[];
    total?: number;
    gaps: string[];
  };
  /** A line from the command box. Each `session` has a connection of its own, which starts in the scope. */
  run(
    request: Scope & { session: string; line: string; isConfirmed: boolean },
  ): { question: string } | { prompt: string; output: string; isError: boolean };
  prompt(request: Scope & { session: string }): string;
  end(request: { session: string }): null;
}

export type RequestOf<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type ResultOf<Name extends keyof Calls> = ReturnType<Calls[Name]>;

/** api/listen runs MONITOR or a subscription. It answers with one `Heard` a line, for as long as the page reads. */
export interface ListenRequest {
  node: string;
  command: Bytes[];
}

export interface Heard {
  frames: Value[];
  /** How many frames came after these and were left out, because they came too fast. */
  skipped: number;
  /** Why nothing more will come. */
  failure?: string;
}

/** How the page reaches a backend: over HTTP, or directly in the playground. */
export interface Transport {
  call<Name extends keyof Calls>(name: Name, request: RequestOf<Name>, signal?: AbortSignal): Promise<ResultOf<Name>>;
  listen(request: ListenRequest, signal: AbortSignal): AsyncIterable<Heard>;
}
