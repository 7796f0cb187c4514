// What merzdb/jest, merzdb/vitest and merzdb/test share.
export { keepClientsRunning } from "./client-timers.ts";
export { joinInstance, testInstance } from "./instance.ts";
