import type { Engine } from "../../engine/engine.ts";
import type { Link } from "../../engine/transport.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { appendFsync } from "../../persistence/settings.ts";
import type { History } from "../history.ts";
import { encodeRequest } from "../wire.ts";

/** Tells the primary how much of its stream has been applied, and how much of that the log has on disk. */
export class Acknowledger {
  /** Set by REPLCONF GETACK. */
  isAsked = false;
  private syncedOffset = -1;
  private isSyncing = false;
  private isStopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly link: Link,
  ) {}

  /** After each part of the stream. */
  answer(): void {
    if (!this.isAsked) return;
    this.isAsked = false;
    this.send();
    if (this.engine.config.get(appendFsync) === "always") this.syncLog();
  }

  beat(): void {
    this.send();
    if (this.engine.config.get(appendFsync) !== "no") this.syncLog();
  }

  stop(): void {
    this.isStopped = true;
  }

  private send(): void {
    // What it acknowledges then survives the death of this process.
    this.engine.keyspace.propagation.flush();
    const synced = this.syncedOffset < 0 ? [] : ["FACK", this.syncedOffset];
    this.link.lend(encodeRequest("REPLCONF", "ACK", this.history.offset, ...synced));
  }

  private async syncLog(): Promise<void> {
    const { aof } = this.engine.service(Persistence);
    const { offset } = this.history;
    if (!aof.isEnabled || this.isSyncing || offset === this.syncedOffset) return;
    this.isSyncing = true;
    const isDurable = await aof.sync();
    this.isSyncing = false;
    if (!isDurable || this.isStopped) return;
    this.syncedOffset = offset;
    this.send();
    if (this.engine.config.get(appendFsync) === "always") this.syncLog();
  }
}
