import type { SearchIndex } from "../indexing/search-index.ts";
import type { Deadline } from "../iterators/iterator.ts";
import type { Profile } from "../results/profile.ts";
import type { Row, Rows } from "./rows.ts";
import type { Execution, Stage } from "./stages.ts";

/** Stages in a running chain. */
export class Pipeline implements Execution {
  total = 0;
  longStringBytes = 0;
  next: Rows = () => undefined;
  private readonly meters: { type: string; resultCount: number; elapsedMs: number }[] = [];

  constructor(
    readonly index: SearchIndex,
    readonly deadline: Deadline,
    private readonly profile: Profile | undefined,
  ) {}

  /** Begins with rows that `total` is to count. */
  from(type: string, rows: Rows): this {
    const counted = (): Row | undefined => {
      const row = rows();
      if (row !== undefined) this.total++;
      return row;
    };
    return this.add(type, () => counted);
  }

  through(stages: readonly Stage[]): this {
    for (const { type, open } of stages) this.add(type, open);
    return this;
  }

  /** Without `open`, the stage only shows in a profile: an earlier one has done its work. */
  add(type: string, open: Stage["open"] = (upstream) => upstream): this {
    const rows = open(this.next, this);
    this.next = this.profile ? this.metered(type, rows, this.profile) : rows;
    return this;
  }

  /** Tells the profile of each stage's own time, without that of the stages before it. */
  report(): void {
    const { meters } = this;
    const own = meters.map((meter, at) => ({
      ...meter,
      elapsedMs: meter.elapsedMs - (meters[at - 1]?.elapsedMs ?? 0),
    }));
    this.profile?.stages.push(...own);
  }

  private metered(type: string, rows: Rows, profile: Profile): Rows {
    const meter = { type, resultCount: type === "Counter" ? 1 : 0, elapsedMs: 0 };
    this.meters.push(meter);
    return () => {
      const startMs = profile.elapsedMs;
      const row = rows();
      meter.elapsedMs += profile.elapsedMs - startMs;
      if (row !== undefined) meter.resultCount++;
      return row;
    };
  }
}
