// Redis and Valkey write hash fields' deadlines in different ways, and neither reads the other's. merzdb reads both.
import type { Engine } from "../../engine/engine.ts";
import { RdbType, VALKEY_TIMED_HASH } from "../../rdb/format.ts";
import { oneOf } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";

export type Dialect = "redis" | "valkey";

export const rdbDialect = setting({
  name: "rdb-dialect",
  summary: "Whose form a hash with deadlines has in RDB files and in DUMP: `redis` or `valkey`.",
  kind: oneOf("redis", "valkey"),
  default: "redis",
});

export function inDialect(rdbType: number, dialect: Dialect): number {
  return dialect === "valkey" && rdbType === RdbType.timedHash ? VALKEY_TIMED_HASH : rdbType;
}

/** The dialect of propagated payloads: that of the latest replica that reads only one. */
export class ReplicaDialect {
  private latest: Dialect | undefined;

  constructor(private readonly engine: Engine) {}

  get dialect(): Dialect {
    return this.latest ?? this.engine.config.get(rdbDialect);
  }

  noteReplica(dialect: Dialect): void {
    this.latest = dialect;
  }
}
