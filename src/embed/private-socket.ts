import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as exits from "signal-exit"; // on first use
import type { Engine } from "../engine/engine.ts";
import { trySharedRead } from "../server/shared-read.ts";
import { serveAccepted } from "../server/socket-transport.ts";
import { MAX_PATH_BYTES } from "../server/unix-socket.ts";

export interface PrivateSocket {
  readonly path: string;
  close(): void;
}

/** A local socket in a folder that only this user can enter. It keeps the process alive only through its clients. */
export async function listenPrivately(engine: Engine): Promise<PrivateSocket> {
  await trySharedRead();
  const fits =
    process.platform === "win32" || Buffer.byteLength(join(tmpdir(), "merzdb-XXXXXX/socket")) <= MAX_PATH_BYTES;
  const folder = mkdtempSync(join(fits ? tmpdir() : "/tmp", "merzdb-"));
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
  // For a program that ends without closing the instance, as by Ctrl-C.
  const forget = exits.onExit(removeFolder);
  const path = process.platform === "win32" ? `\\\\.\\pipe\\merzdb-${randomUUID()}` : join(folder, "socket");
  const server = createServer({ pauseOnConnect: true }, (socket) => serveAccepted(engine, socket, path)).unref();
  await once(server.listen({ path, exclusive: true }), "listening");
  server.on("error", (error) => engine.host.log("warning", `Cannot accept a connection: ${error.message}`));
  return {
    path,
    close() {
      server.close();
      forget();
      removeFolder();
    },
  };
}
