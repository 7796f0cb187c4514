import type { Refusal } from "../../engine/acl/permission-gate.ts";
import { aclLogMaxLen } from "../../engine/acl/settings.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Reply } from "../../protocol/reply.ts";
import { describeClient } from "../connection/description.ts";

/** A refusal joins a like one among this many of the latest, if that is recent enough. */
const GROUPED_ENTRIES = 10;
const GROUPING_MS = 60_000;

interface LogEntry {
  readonly id: number;
  readonly subject: { reason: string; context: string; object: string; username: string };
  readonly createdMs: number;
  readonly count: number;
  readonly updatedMs: number;
  readonly clientInfo: string;
}

const noCounts = (): Record<Refusal["reason"], number> => ({ auth: 0, command: 0, key: 0, channel: 0, "tls-cert": 0 });

/** ACL LOG, and INFO's counts of refusals. */
export class RefusalLog {
  counts = noCounts();
  /** The latest is last. */
  private entries: LogEntry[] = [];
  private nextId = 0;

  constructor(private readonly engine: Engine) {
    engine.hooks.statisticsReset.add(() => {
      this.counts = noCounts();
    });
  }

  add({ call, reason, object, userName }: Refusal): void {
    const { client, origin, nowMs } = call;
    const context = origin === "script" ? "lua" : origin === "transaction" || client.transaction ? "multi" : "toplevel";
    const subject = { reason, context, object, username: userName };
    const text = JSON.stringify(subject);
    const earlier = this.entries
      .slice(-GROUPED_ENTRIES)
      .findLast((each) => nowMs - each.updatedMs <= GROUPING_MS && JSON.stringify(each.subject) === text);
    if (earlier) this.entries.splice(this.entries.lastIndexOf(earlier), 1);
    const { id, createdMs, count } = earlier ?? { id: this.nextId++, createdMs: nowMs, count: 0 };
    this.entries.push({
      id,
      subject,
      createdMs,
      count: count + 1,
      updatedMs: nowMs,
      clientInfo: describeClient(client),
    });
    this.entries.splice(0, this.entries.length - this.engine.config.get(aclLogMaxLen));
    this.counts[reason]++;
  }

  clear(): void {
    this.entries = [];
  }

  write(reply: Reply, limit: number): void {
    const shown = this.entries.toReversed().slice(0, Math.max(limit, 0));
    reply.array(shown.length);
    for (const { id, subject, createdMs, count, updatedMs, clientInfo } of shown) {
      const before = Object.entries({ count, ...subject });
      const after = Object.entries({
        "client-info": clientInfo,
        "entry-id": id,
        "timestamp-created": createdMs,
        "timestamp-last-updated": updatedMs,
      });
      reply.map(before.length + 1 + after.length);
      for (const item of [...before.flat(), "age-seconds"]) reply.value(item);
      reply.double((this.engine.keyspace.nowMs - updatedMs) / 1000);
      for (const item of after.flat()) reply.value(item);
    }
  }
}
