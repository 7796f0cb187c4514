import type { Call } from "../../engine/call.ts";
import type { Database } from "../../keyspace/database.ts";
import { ReplyError } from "../../protocol/errors.ts";

export function readDatabaseIndex({ args }: Call, index: number, error?: ReplyError): number {
  return args.integerBetween(index, -(2 ** 31), 2 ** 31 - 1, error);
}

export function databaseAt({ engine }: Call, dbIndex: number): Database {
  const db = engine.keyspace.databases[dbIndex];
  if (!db) throw new ReplyError("ERR DB index is out of range");
  return db;
}

export function refuseInCluster({ db }: Call, what: string): void {
  if (db.isSharded) throw new ReplyError(`ERR ${what} is not allowed in cluster mode`);
}
