export { type MerzdbCluster, type OpenClusterOptions, openCluster } from "./embed/cluster.ts";
export type { Connection } from "./embed/connection.ts";
export { type ListenOptions, type Merzdb, type NodeRedisOptions, open } from "./embed/database.ts";
export type { OpenOptions, SharedOptions } from "./embed/guest.ts";
export type { IoredisOptions } from "./embed/ioredis.ts";
export type { SharedConnection } from "./embed/shared/connection.ts";
export type { SharedMerzdb } from "./embed/shared/database.ts";
export { type Argument, CommandError } from "./embed/values.ts";
