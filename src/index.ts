export type { Argument, Connection } from "./embed/connection.ts";
export { type ListenOptions, type Merzdb, type OpenOptions, open } from "./embed/database.ts";
