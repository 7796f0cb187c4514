import type { Client } from "./client.ts";
import { clientType } from "./client-facts.ts";
import type { Engine } from "./engine.ts";
import { clientOutputBufferLimit, type OutputClass, type OutputLimit } from "./output-limit-setting.ts";

/** Pushes stop here whatever the limits say, well before a buffer cannot grow. */
const MAX_PUSHED_BYTES = 1024 * 1024 * 1024;

/** Closes clients that do not read their output. */
export class OutputLimits {
  /** A client with less output than this is within every limit, so that the usual check is one comparison. */
  lowestBytes = 0;
  disconnections = 0;
  private limits: ReadonlyMap<OutputClass, OutputLimit> = new Map();
  /** Since when each client has been over its soft limit. */
  private readonly overSinceMs = new Map<Client, number>();

  constructor(private readonly engine: Engine) {
    engine.config.watch(clientOutputBufferLimit, (limits) => {
      this.limits = limits;
      const sizes = [...limits.values()].flatMap(({ hardBytes, softBytes }) => [hardBytes, softBytes]);
      this.lowestBytes = Math.min(MAX_PUSHED_BYTES, ...sizes.filter((bytes) => bytes > 0));
    });
    engine.hooks.tick.add(() => {
      for (const client of this.overSinceMs.keys()) this.enforce(client);
    });
    engine.hooks.clientClosed.add((client) => this.overSinceMs.delete(client));
    engine.hooks.statisticsReset.add(() => {
      this.disconnections = 0;
    });
  }

  /** Whether a client with this much output takes no more pushes. */
  isFull(client: Client, outputBytes: number): boolean {
    if (outputBytes - client.transport.backlogBytes >= MAX_PUSHED_BYTES) return true;
    const { hardBytes } = this.limitOf(client);
    return hardBytes > 0 && outputBytes >= hardBytes;
  }

  /** Closes the client if it is over its limit. Called between commands. */
  enforce(client: Client): void {
    const { outputBytes } = client;
    const { hardBytes, softBytes, softSeconds } = this.limitOf(client);
    const nowMs = this.engine.host.nowMs();
    const isOverSoft = softBytes > 0 && outputBytes >= softBytes;
    const sinceMs = this.overSinceMs.get(client) ?? nowMs;
    if (isOverSoft) this.overSinceMs.set(client, sinceMs);
    else this.overSinceMs.delete(client);
    const isOverdue = isOverSoft && nowMs - sinceMs > softSeconds * 1000;
    if (client.isInternal || !(isOverdue || (hardBytes > 0 && outputBytes >= hardBytes))) return;
    this.disconnections++;
    this.engine.host.log(
      "warning",
      `Closing client ${client.id}: ${outputBytes} bytes exceed client-output-buffer-limit`,
    );
    this.engine.memory.garbageBytes += outputBytes;
    client.reply.release();
    client.close();
  }

  private limitOf(client: Client): OutputLimit {
    const type = clientType(client);
    return this.limits.get(type === "master" ? "normal" : type) as OutputLimit;
  }
}
