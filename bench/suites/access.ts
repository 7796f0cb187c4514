import type { Server } from "../../test/support/servers.ts";
import { get, set } from "../strings.ts";
import type { Suite, Workload } from "../suite.ts";

const PASSWORD = "bench";

/** Closes the server to those without the password only once it has been filled. */
async function protect(server: Server): Promise<() => unknown> {
  const client = await server.connect();
  await client.call("CONFIG", "SET", "requirepass", PASSWORD);
  await client.call(
    "ACL",
    "SETUSER",
    "app",
    "reset",
    "on",
    `>${PASSWORD}`,
    "~other:*",
    "~key:*",
    "+@all",
    "-@dangerous",
  );
  return () => client.call("CONFIG", "SET", "requirepass", "");
}

const as = (user: string, label: string): Workload[] =>
  [get, set].map((workload) => ({
    ...workload,
    name: `${workload.name}, ${label}`,
    prepare: protect,
    greeting: ["AUTH", user, PASSWORD],
  }));

export default {
  title: "With a password, at pipeline 16",
  target: "2x",
  workloads: [get, set, ...as("default", "requirepass"), ...as("app", "key patterns")],
} satisfies Suite;
