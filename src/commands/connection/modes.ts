import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Tracer } from "../../engine/gate.ts";
import { Muting } from "../../engine/muting.ts";
import { ADMIN_FLAGS, OPEN_FLAGS } from "../traits.ts";

const command = family("connection", "connection");

/** The clients whose commands do not count as uses of their keys. */
export class NoTouch implements Tracer {
  readonly clients = new Set<Client>();

  constructor(private readonly engine: Engine) {
    engine.hooks.clientReset.add((client) => this.set(client, false));
  }

  set(client: Client, isOn: boolean): void {
    if (isOn) this.clients.add(client);
    else if (!this.clients.delete(client)) return;
    this.engine.dispatcher.setTracer(this, this.clients.size > 0);
    this.after();
  }

  before({ client, command }: Call): void {
    this.engine.keyspace.access.isFrozen = this.clients.has(client) && command.name !== "touch";
  }

  after(): void {
    this.engine.keyspace.access.isFrozen = false;
  }
}

export const noTouch = command({
  name: "client|no-touch",
  summary: "Keeps this connection's commands, but for TOUCH, from counting as uses of their keys.",
  since: "7.2.0",
  complexity: "O(1)",
  arguments: "<ON | OFF>",
  arity: 3,
  flags: OPEN_FLAGS,
  run({ args, client, engine, reply }) {
    engine.service(NoTouch).set(client, args.option(2, ["on", "off"]) === "on");
    reply.ok();
  },
});

export const noEvict = command({
  name: "client|no-evict",
  summary: "Exempts this connection from `maxmemory-clients`.",
  since: "7.0.0",
  complexity: "O(1)",
  arguments: "<ON | OFF>",
  arity: 3,
  flags: ADMIN_FLAGS,
  run({ args, client, reply }) {
    client.isEvictable = args.option(2, ["on", "off"]) === "off";
    reply.ok();
  },
});

export const replyMode = command({
  name: "client|reply",
  summary: "Turns this connection's replies on or off, or skips the next.",
  since: "3.2.0",
  complexity: "O(1)",
  arguments: "<ON | OFF | SKIP>",
  arity: 3,
  flags: OPEN_FLAGS,
  run({ args, client }) {
    const mode = args.option(2, ["on", "off", "skip"]);
    if (mode === "on") {
      client.muting?.end();
      return client.reply.ok();
    }
    const muting = client.muting ?? new Muting(client);
    muting.commandsLeft = Math.max(muting.commandsLeft, mode === "off" ? Number.POSITIVE_INFINITY : 1);
  },
});
