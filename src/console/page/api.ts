import type { Bytes } from "../../client/text.ts";
import type { Scope, Transport, Value } from "../protocol.ts";

export let backend: Transport;

export function connectThrough(transport: Transport): void {
  backend = transport;
}

/** The server, or the console itself, could not be reached. */
export class Unanswered extends Error {}

/** A browser makes six requests at a time. Those left waiting for a silent node would hold up all others. */
export interface Abortable extends Scope {
  signal?: AbortSignal;
}

/** Sends commands in one round trip. Error replies are returned. */
export async function attempt({ db, node, signal }: Abortable, ...commands: Bytes[][]): Promise<Value[]> {
  if (commands.length === 0) return [];
  return backend.call("commands", { db, node, commands }, signal).catch((error: Error) => {
    throw new Unanswered(error.message);
  });
}

/** Sends commands in one round trip. The first error reply is thrown. */
export async function send(scope: Abortable, ...commands: Bytes[][]): Promise<Value[]> {
  const replies = await attempt(scope, ...commands);
  const error = replies.flat().map(errorOf).find(Boolean);
  if (error) throw new Error(error);
  return replies;
}

export const ask = async (scope: Abortable, ...command: Bytes[]): Promise<Value> =>
  (await send(scope, command))[0] ?? null;

export const errorOf = (value: Value | undefined): string | undefined =>
  typeof value === "object" && value !== null && "error" in value ? value.error : undefined;

export const isUnknownCommand = (error: string | undefined): boolean => /^ERR unknown command/.test(error ?? "");

export const asList = (value: Value | undefined): Value[] => (Array.isArray(value) ? value : []);
export const asBytes = (value: Value | undefined): Bytes => (typeof value === "string" ? value : "");
export const asWords = (value: Value | undefined): Bytes[] => asList(value).map(asBytes);

/** Reads the flat array that stands for a map. */
export function asEntries(value: Value | undefined): [Bytes, Value][] {
  const items = asList(value);
  return items.flatMap((item, i): [Bytes, Value][] => (i % 2 === 0 ? [[asBytes(item), items[i + 1] ?? null]] : []));
}

export const asPairs = (value: Value | undefined): [Bytes, Bytes][] =>
  asEntries(value).map(([name, item]) => [name, asBytes(item)]);

export const asFields = (value: Value | undefined): Partial<Record<Bytes, Value>> =>
  Object.fromEntries(asEntries(value));
