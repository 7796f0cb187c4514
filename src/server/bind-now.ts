/*
 * CONFIG SET must know before it replies whether a port can be had, but `listen` with a host binds
 * in a later turn. Listening on a handle that is already bound happens at once. The function that
 * makes one is not public API, and this is the only file that calls it. Start-up does not need it.
 */
import net, { isIP, type Server } from "node:net";

interface Internals {
  /** Gives a negative error number on failure. */
  _createServerHandle(address: string, port: number, family: number, fd: undefined, flags: number): object | number;
}

const IPV6_ONLY = 1;

/** Returns 0 or a negative error number. A port that is taken gives -1, and then an `error` event. */
export function listenNow(server: Server, address: string, port: number, backlog: number): number {
  const family = isIP(address);
  const flags = family === 6 ? IPV6_ONLY : 0;
  const handle = (net as unknown as Internals)._createServerHandle(address, port, family, undefined, flags);
  if (typeof handle === "number") return handle;
  return server.listen(handle, backlog).listening ? 0 : -1;
}
