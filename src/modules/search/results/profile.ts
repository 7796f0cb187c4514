import type { Engine } from "../../../engine/engine.ts";
import type { Reply } from "../../../protocol/reply.ts";
import { type DocIterator, END } from "../iterators/iterator.ts";
import type { QueryRun } from "../query/run.ts";
import { printsProfileClock } from "../settings.ts";
import { Double, type Report, type ReportMap, writeReport } from "../values.ts";

interface Effort {
  reads: number;
  elapsedMs: number;
}

/** A stage that results go through, such as "Index" or "Sorter". */
export interface Stage {
  readonly type: string;
  readonly resultCount: number;
  readonly elapsedMs: number;
}

/** Measures a query for FT.PROFILE. Make it before the query is parsed, and call `watch` before that runs. */
export class Profile {
  readonly stages: Stage[] = [];
  private readonly efforts = new Map<DocIterator, Effort>();
  private readonly startMs: number;
  private parsingMs = 0;
  private run: QueryRun | undefined = undefined;

  constructor(
    private readonly engine: Engine,
    /** LIMITED: the terms that a pattern stands for are only counted. */
    private readonly isLimited: boolean,
  ) {
    this.startMs = engine.host.elapsedMs();
  }

  get elapsedMs(): number {
    return this.engine.host.elapsedMs() - this.startMs;
  }

  /** The time spent in the iterators. */
  get indexMs(): number {
    return (this.run && this.efforts.get(this.run.root)?.elapsedMs) ?? 0;
  }

  watch(run: QueryRun): void {
    this.parsingMs = this.elapsedMs;
    this.run = run;
    run.isProfiled = true;
    this.measure(run.root);
  }

  /** What one shard has to say. */
  get report(): ReportMap {
    const warnings = [...(this.run?.warnings ?? [])];
    return {
      "Total profile time": this.time(this.elapsedMs),
      "Parsing time": this.time(this.parsingMs),
      "Workers queue time": this.time(0),
      "Pipeline creation time": this.time(0),
      Warning: warnings.length > 0 ? warnings : ["None"],
      "Iterators profile": this.run && this.describe(this.run.root),
      "Result processors profile": this.stages.map(({ type, resultCount, elapsedMs }) => ({
        Type: type,
        Time: this.time(elapsedMs),
        "Results processed": resultCount,
      })),
    };
  }

  private time(elapsedMs: number): Double | undefined {
    return this.engine.config.get(printsProfileClock) ? new Double(elapsedMs) : undefined;
  }

  private measure(iterator: DocIterator): void {
    const { host } = this.engine;
    const effort = { reads: 0, elapsedMs: 0 };
    const seek = iterator.seek.bind(iterator);
    this.efforts.set(iterator, effort);
    iterator.seek = (target) => {
      const startMs = host.elapsedMs();
      const doc = seek(target);
      effort.elapsedMs += host.elapsedMs() - startMs;
      if (doc !== END) effort.reads++;
      return doc;
    };
    for (const child of iterator.children) this.measure(child);
  }

  private describe(iterator: DocIterator): ReportMap {
    const { type, children } = iterator;
    const { reads = 0, elapsedMs = 0 } = this.efforts.get(iterator) ?? {};
    const details = iterator.describe();
    const isList = type === "UNION" || type === "INTERSECT";
    const isCounted = this.isLimited && type === "UNION" && details["Query type"] !== "UNION";
    const below = isCounted
      ? `The number of iterators in the union is ${children.length}`
      : children.map((child) => this.describe(child));
    const counts = { Time: this.time(elapsedMs), "Number of reading operations": reads };
    return {
      Type: type,
      ...(type === "VECTOR" || type.startsWith("METRIC") ? { ...counts, ...details } : { ...details, ...counts }),
      "Estimated number of matches": /^(TEXT|TAG|NUMERIC|GEO|MISSING)$/.test(type) ? iterator.estimate : undefined,
      [isList ? "Child iterators" : "Child iterator"]: isList ? below : below[0],
    };
  }
}

/** The reply of FT.PROFILE. `writeResults` writes what the query alone would have answered, and returns the shards' reports. */
export function writeProfiled(reply: Reply, writeResults: () => readonly Report[]): void {
  if (reply.protocol === 2) reply.array(2);
  else {
    reply.map(2);
    reply.status("Results");
  }
  const shards = writeResults();
  if (reply.protocol === 3) reply.status("Profile");
  writeReport(reply, { Shards: shards, Coordinator: {} });
}
