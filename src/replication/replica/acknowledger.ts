import type { Engine } from "../../engine/engine.ts";
import type { Timer } from "../../engine/host.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { appendFsync } from "../../persistence/settings.ts";
import type { History } from "../history.ts";
import type { Request } from "../peer.ts";

const REWRITE_POLL_MS = 50;

/** Tells the primary how much of its stream has been applied, and how much of that the AOF has on disk. */
export class Acknowledger {
  /** Set by REPLCONF GETACK. */
  isAsked = false;
  private syncedOffset = -1;
  private isSyncing = false;
  private isStopped = false;
  private retry: Timer | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly tell: (request: Request) => void,
  ) {}

  /** After each part of the stream. */
  answer(): void {
    if (!this.isAsked) return;
    this.isAsked = false;
    this.send();
    if (this.engine.config.get(appendFsync) === "always") this.syncAof();
  }

  beat(): void {
    this.send();
    if (this.engine.config.get(appendFsync) !== "no") this.syncAof();
  }

  stop(): void {
    this.isStopped = true;
    this.retry?.cancel();
  }

  private send(): void {
    const { keyspace, host } = this.engine;
    const { aof } = this.engine.service(Persistence);
    // What it acknowledges survives the death of this process. After a full sync, that takes a rewrite of the AOF.
    keyspace.propagation.flush();
    const awaitsRewrite = aof.isEnabled && !aof.isWhole && aof.failure === undefined;
    const synced = this.syncedOffset < 0 ? [] : ["FACK", this.syncedOffset];
    this.tell(["REPLCONF", "ACK", awaitsRewrite ? -1 : this.history.offset, ...synced]);
    this.retry?.cancel();
    if (awaitsRewrite) this.retry = host.setTimer(REWRITE_POLL_MS, () => this.send());
  }

  private async syncAof(): Promise<void> {
    const { aof } = this.engine.service(Persistence);
    const { offset } = this.history;
    if (!aof.isEnabled || this.isSyncing || offset === this.syncedOffset) return;
    this.isSyncing = true;
    const isDurable = await aof.sync();
    this.isSyncing = false;
    if (!isDurable || this.isStopped) return;
    this.syncedOffset = offset;
    this.send();
    if (this.engine.config.get(appendFsync) === "always") this.syncAof();
  }
}
