import type { Bytes } from "../../client/text.ts";
import type { Calls, RequestOf, ResultOf, Value } from "../protocol.ts";

export async function call<Name extends keyof Calls>(
  name: Name,
  request: RequestOf<Name>,
  signal?: AbortSignal,
): Promise<ResultOf<Name>> {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(request), signal }).catch(() => {
    throw new Error(
      signal?.aborted ? "Stopped." : 'The console has stopped. Run "merzdb console" and open its new address.',
    );
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Sends commands in one round trip. The first error reply is thrown. */
export async function send(db: number, ...commands: Bytes[][]): Promise<Value[]> {
  const replies = await call("commands", { db, commands });
  for (const reply of replies.flat()) {
    if (typeof reply === "object" && reply !== null && "error" in reply) throw new Error(reply.error);
  }
  return replies;
}

export async function sendAtomically(db: number, commands: Bytes[][]): Promise<void> {
  await (commands.length === 1 ? send(db, ...commands) : send(db, ["MULTI"], ...commands, ["EXEC"]));
}

export const asList = (value: Value | undefined): Value[] => (Array.isArray(value) ? value : []);
export const asBytes = (value: Value | undefined): Bytes => (typeof value === "string" ? value : "");

export function asPairs(value: Value | undefined): [Bytes, Bytes][] {
  const items = asList(value).map(asBytes);
  return items.flatMap((item, i) => (i % 2 === 0 ? [[item, items[i + 1] ?? ""] as [Bytes, Bytes]] : []));
}
