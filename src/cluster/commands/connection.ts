import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { Redirects } from "../../replication/redirects.ts";
import { command, requireRunning } from "./family.ts";

const anywhere = family("cluster");

/** Outside a cluster, the mode means something only after CLIENT CAPA redirect. */
function setReading(call: Call, isReading: boolean): void {
  const { followers, readers } = call.engine.service(Redirects);
  if (!followers.has(call.client)) requireRunning(call);
  if (isReading) readers.add(call.client);
  else readers.delete(call.client);
  call.reply.ok();
}

export const asking = command({
  name: "asking",
  summary: "Lets the next command or transaction use a slot that this node is importing.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["fast"],
  categories: ["connection"],
  run({ client, reply }, _, { router }) {
    router.askers.set(client, false);
    reply.ok();
  },
});

export const readonly = anywhere({
  name: "readonly",
  summary: "Lets this connection read from a replica, whose data may be behind.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  categories: ["connection"],
  run: (call) => setReading(call, true),
});

export const readwrite = anywhere({
  name: "readwrite",
  summary: "Undoes READONLY.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  categories: ["connection"],
  run: (call) => setReading(call, false),
});
