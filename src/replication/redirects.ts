import type { Call } from "../engine/call.ts";
import type { Client } from "../engine/client.ts";
import { Flag, family } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { flagsAtStake, type Gate, GateOrder, POSTPONE } from "../engine/gate.ts";
import type { Endpoint } from "../engine/transport.ts";

/** Outside a cluster, a replica sends the clients that have asked for it to its primary, as Valkey's do. */
export class Redirects implements Gate {
  readonly order = GateOrder.cluster;
  /** The clients that have sent CLIENT CAPA redirect. */
  readonly followers = new WeakSet<Client>();
  /** The clients that have sent READONLY, in a cluster too. */
  readonly readers = new Set<Client>();
  private hasHadFollowers = false;
  private primary: (() => Endpoint | typeof POSTPONE) | undefined;

  constructor(private readonly engine: Engine) {
    engine.hooks.clientReset.add((client) => this.readers.delete(client));
  }

  /** `primary` tells where clients are sent, or that they must wait for that to be settled. */
  setPrimary(primary: Redirects["primary"]): void {
    this.primary = this.engine.keyspace.isSharded ? undefined : primary;
    this.install();
  }

  addFollower(client: Client): void {
    this.followers.add(client);
    this.hasHadFollowers = true;
    this.install();
  }

  check(call: Call): string | typeof POSTPONE | undefined {
    const { client, origin } = call;
    if (origin !== "client" || !this.followers.has(client)) return undefined;
    const redirected = Flag.write | (this.readers.has(client) ? 0 : Flag.readonly);
    const primary = flagsAtStake(call) & redirected ? this.primary?.() : undefined;
    return typeof primary === "object" ? redirectTo(primary) : primary && POSTPONE;
  }

  private install(): void {
    this.engine.dispatcher.setGate(this, this.hasHadFollowers && this.primary !== undefined);
  }
}

export const redirectTo = ({ host, port }: Endpoint): string => `REDIRECT ${host}:${port}`;

export const capa = family(
  "connection",
  "connection",
)({
  name: "client|capa",
  summary: "Says what the client can handle. With `redirect`, a replica sends it to the primary.",
  complexity: "O(1)",
  arguments: "capability [capability ...]",
  arity: -3,
  flags: ["noscript", "loading", "stale"],
  run({ args, client, engine, reply }) {
    if (args.texts(2).some((word) => word.toLowerCase() === "redirect")) engine.service(Redirects).addFollower(client);
    reply.ok();
  },
});
