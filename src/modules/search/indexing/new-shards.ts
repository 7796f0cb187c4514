import { runningOf } from "../../../cluster/service.ts";
import { askShards } from "../../../cluster/shards.ts";
import type { Engine } from "../../../engine/engine.ts";
import type { SavedState } from "../../../engine/feature.ts";
import { saveState } from "../../../persistence/rdb/copy-states.ts";
import { ReplyError } from "../../../protocol/errors.ts";

/** Found by name, since the code that saves them needs the service that holds this. */
const STATE_NAMES = ["ft_index0", "scdtype00"];
const RETRY_MS = 1000;

/** Gives the definitions to a shard that gets its first slots, since every query would fail while it lacked them. */
export class NewShards {
  private knownIds: readonly string[] = [];
  private isSending = false;
  private nextTryMs = 0;

  constructor(private readonly engine: Engine) {}

  tick(nowMs: number): void {
    const cluster = runningOf(this.engine)?.cluster;
    if (!cluster?.health.isUp || this.isSending || nowMs < this.nextTryMs) return;
    const { voters } = cluster.topology;
    if (voters.length === this.knownIds.length && voters.every(({ id }, at) => id === this.knownIds[at])) return;
    const ids = voters.map(({ id }) => id);
    const known = new Set(this.knownIds);
    const newIds = ids.filter((id) => !known.has(id));
    const [senderId] = ids.filter((id) => known.has(id)).sort();
    if (newIds.length > 0 && senderId === cluster.myself.id) void this.send(newIds, ids, nowMs);
    else this.knownIds = ids;
  }

  private async send(newIds: string[], ids: string[], nowMs: number): Promise<void> {
    const { engine } = this;
    const states = engine.catalog.savedStates;
    const saved = STATE_NAMES.map((wanted) =>
      saveState(states.find(({ name }) => name === wanted) as SavedState, engine),
    );
    this.isSending = true;
    try {
      await askShards({ engine }, ["_FT._ADOPT", ...saved, ...newIds]);
      this.knownIds = ids;
    } catch (error) {
      if (!(error instanceof ReplyError)) throw error;
      this.nextTryMs = nowMs + RETRY_MS;
    } finally {
      this.isSending = false;
    }
  }
}
