import type { Bytes } from "../../../client/text.ts";
import type { KeyEntry } from "../../protocol.ts";
import { asWords, send } from "../api.ts";
import { Folder } from "../prefix-tree.ts";

const CHECKS_AT_ONCE = 2000;

/** The keys that a scan has found, without those that have expired since. */
export class KeyList {
  readonly root = new Folder();
  private readonly deadlinesMs = new Map<Bytes, number>();

  constructor(private readonly db: number) {}

  add(entry: KeyEntry): void {
    this.root.add(entry);
    this.setTtl(entry.key, entry.ttlMs);
  }

  remove(key: Bytes): void {
    this.root.remove(key);
    this.setTtl(key, undefined);
  }

  setTtl(key: Bytes, ttlMs: number | undefined): void {
    if (ttlMs === undefined) this.deadlinesMs.delete(key);
    else this.deadlinesMs.set(key, Date.now() + ttlMs);
  }

  /** Asks first, since a key may have been given more time. */
  async dropExpired(): Promise<void> {
    const nowMs = Date.now();
    const due = [...this.deadlinesMs].filter(([, atMs]) => atMs <= nowMs).slice(0, CHECKS_AT_ONCE);
    const ttls = asWords(await send({ db: this.db }, ...due.map(([key]) => ["PTTL", key])));
    for (const [i, [key]] of due.entries()) {
      if (ttls[i] === "-2") this.remove(key);
      else this.setTtl(key, ttls[i] === "-1" ? undefined : Number(ttls[i]));
    }
  }
}
