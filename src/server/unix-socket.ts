import { once } from "node:events";
import { chmodSync, lstatSync, rmSync } from "node:fs";
import { connect, type Server } from "node:net";
import { SettingError } from "../settings/kinds.ts";
import { trySharedRead } from "./shared-read.ts";

/** Node would cut a longer path short without a word. */
export const MAX_PATH_BYTES = process.platform === "linux" ? 107 : 103;

/** Whether the file is a socket that a killed server left behind. */
async function isStale(path: string): Promise<boolean> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return false;
  const probe = connect(path);
  const error = await once(probe, "connect").catch((failure: NodeJS.ErrnoException) => failure);
  probe.destroy();
  return "code" in error && error.code === "ECONNREFUSED";
}

/** A `mode` of 0 leaves the permissions to the umask. Closing the server removes the file. */
export async function listenOnPath(server: Server, path: string, mode: number, backlog: number): Promise<void> {
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) {
    throw new SettingError(`unixsocket: '${path}' is longer than ${MAX_PATH_BYTES} bytes`);
  }
  const isPipe = process.platform === "win32";
  if (isPipe && (mode !== 0 || !/^\\\\[.?]\\pipe\\/i.test(path))) {
    throw new SettingError(
      "unixsocket: Windows takes only a pipe, such as \\\\.\\pipe\\merzdb, and no 'unixsocketperm'",
    );
  }
  await trySharedRead();
  if (!isPipe && (await isStale(path))) rmSync(path);
  await once(server.listen({ path, backlog, exclusive: true }), "listening");
  if (mode !== 0) chmodSync(path, mode);
}

/** Node cannot look a group up by its name. */
export function giveToGroup(path: string, group: string): void {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { status, error, stderr } = spawnSync("chgrp", ["--", group, path], { encoding: "utf8" });
  if (status !== 0) throw new SettingError(`'unixsocketgroup': ${error?.message ?? stderr.trim()}`);
}
