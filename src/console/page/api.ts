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

// After the expected reply, each command is its number of words and then the words. The first is the read.
const IF_UNCHANGED = `
local at = 2
while at <= #ARGV do
  local reply = redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
  if at == 2 and (not reply or tostring(reply) ~= ARGV[1]) then return 0 end
  at = at + ARGV[at] + 1
end
return 1`;

/** Runs `writes`, in one step with the check that `read` still gives what the page shows. All name one key. */
export async function sendIfUnchanged(db: number, read: Bytes[], shown: Bytes, writes: Bytes[][]): Promise<void> {
  const words = [read, ...writes].flatMap((command) => [String(command.length), ...command]);
  const [outcome] = await send(db, ["EVAL", IF_UNCHANGED, "1", read[1] ?? "", shown, ...words]);
  if (outcome === "0") throw new Error("The value has changed or is gone, so nothing was saved. Refresh it first.");
}

export const asList = (value: Value | undefined): Value[] => (Array.isArray(value) ? value : []);
export const asBytes = (value: Value | undefined): Bytes => (typeof value === "string" ? value : "");

export function asPairs(value: Value | undefined): [Bytes, Bytes][] {
  const items = asList(value).map(asBytes);
  return items.flatMap((item, i) => (i % 2 === 0 ? [[item, items[i + 1] ?? ""] as [Bytes, Bytes]] : []));
}
