import { command } from "./family.ts";

export const asking = command({
  name: "asking",
  summary: "Lets the next command or transaction use a slot that this node is importing.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["fast"],
  categories: ["connection"],
  run({ client, reply }, _, router) {
    router.askers.set(client, false);
    reply.ok();
  },
});

export const readonly = command({
  name: "readonly",
  summary: "Lets this connection read from a replica, whose data may be behind.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  categories: ["connection"],
  run({ client, reply }, _, router) {
    router.readers.add(client);
    reply.ok();
  },
});

export const readwrite = command({
  name: "readwrite",
  summary: "Undoes READONLY.",
  since: "3.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ["loading", "stale", "fast"],
  categories: ["connection"],
  run({ client, reply }, _, router) {
    router.readers.delete(client);
    reply.ok();
  },
});
