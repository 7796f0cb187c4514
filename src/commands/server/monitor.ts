import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { Flag, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Gate, GateOrder, type Tracer } from "../../engine/gate.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { quoteWord } from "../../protocol/words.ts";
import { ADMIN_FLAGS } from "../traits.ts";

/** A monitor that falls this far behind is closed. */
const MAX_UNSENT_BYTES = 64 * 1024 * 1024;
/** Escaping can make a line four times as long, so the arguments are cut here. */
const MAX_SHOWN_BYTES = 8 * 1024 * 1024;
const REDACTED = Bytes.from("(redacted)");

/** An argument as MONITOR and the slow log may show it. */
export function shownArgument(call: Call, index: number): Bytes {
  return index > 0 && call.command.declaration.isSecret?.(call, index) ? REDACTED : call.args.at(index);
}

function lineFor(call: Call, nowMs: number): string {
  const source = call.origin === "script" ? "lua" : call.client.transport.address;
  let line = `${(nowMs / 1000).toFixed(3)}000 [${call.db.index} ${source}]`;
  for (let index = 0, roomBytes = MAX_SHOWN_BYTES; index < call.args.count; index++) {
    const word = shownArgument(call, index);
    line += ` ${quoteWord(word.asBuffer().toString("latin1", 0, roomBytes))}`;
    roomBytes -= word.length;
    if (roomBytes < 0) return `${line} "(truncated)"`;
  }
  return line;
}

/** The clients that are sent every command. */
export class Monitors implements Tracer, Gate {
  readonly order = GateOrder.subscriber;
  readonly clients = new Set<Client>();
  private isRerun = false;

  constructor(private readonly engine: Engine) {
    engine.hooks.clientReset.add((client) => {
      if (this.clients.delete(client)) this.install();
    });
  }

  add(client: Client): void {
    this.clients.add(client);
    this.install();
  }

  check({ client, command }: Call): string | undefined {
    const usesData = command.has(Flag.readonly | Flag.write | Flag.may_replicate);
    return usesData && this.clients.has(client) ? "ERR Replica can't interact with the keyspace" : undefined;
  }

  /** A script is shown before its commands, and anything else once it has run. */
  before(call: Call): void {
    this.isRerun = call.client.waiter !== undefined;
    if (call.command.has(Flag.skip_monitor)) this.show(call);
  }

  after(call: Call): void {
    if (!this.isRerun && !call.command.has(Flag.admin | Flag.skip_monitor)) this.show(call);
  }

  private show(call: Call): void {
    const line = lineFor(call, this.engine.host.nowMs());
    for (const client of this.clients) {
      // The line would land inside the monitor's own unfinished reply.
      if (client === call.client && (call.origin !== "client" || call.command.has(Flag.skip_monitor))) continue;
      client.reply.status(line);
      client.wake();
      if (client.outputBytes <= MAX_UNSENT_BYTES) continue;
      this.engine.host.log("warning", `Closing client ${client.id}: it does not keep up with MONITOR`);
      client.close();
    }
  }

  private install(): void {
    this.engine.dispatcher.setTracer(this, this.clients.size > 0);
    this.engine.dispatcher.setGate(this, this.clients.size > 0);
  }
}

export const monitor = family("server")({
  name: "monitor",
  summary: "Sends this connection every command that the server runs.",
  since: "1.0.0",
  complexity: "O(1)",
  arity: 1,
  flags: ADMIN_FLAGS,
  run({ client, engine, mayBlock, reply }) {
    if (!mayBlock) throw new ReplyError("ERR MONITOR isn't allowed for DENY BLOCKING client");
    const monitors = engine.service(Monitors);
    if (monitors.clients.has(client)) return;
    monitors.add(client);
    reply.ok();
  },
});
