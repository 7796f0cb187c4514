/*
 * CONFIG SET must know before it replies whether a port can be had, but `listen` with a host binds
 * in a later turn. Listening on a handle that is already bound happens at once. The function that
 * makes one is not public API, and this is the only file that calls it. Start-up does not need it.
 * Bun lacks it, but there `listen` binds at once. Either way, only a server that is seen to listen counts.
 */
import net, { isIP, type Server } from "node:net";

interface Internals {
  /** Gives a negative error number on failure. */
  _createServerHandle?(address: string, port: number, family: number, fd: undefined, flags: number): object | number;
}

const IPV6_ONLY = 1;

/** Returns 0 or a negative error number. A port that is taken gives -1, and then an `error` event. */
export function listenNow(server: Server, host: string, port: number, backlog: number): number {
  const family = isIP(host);
  const flags = family === 6 ? IPV6_ONLY : 0;
  const handle = (net as unknown as Internals)._createServerHandle?.(host, port, family, undefined, flags);
  if (typeof handle === "number") return handle;
  if (handle) server.listen(handle, backlog);
  else server.listen({ host, port, backlog, ipv6Only: true, exclusive: true });
  if (server.listening) return 0;
  server.once("listening", () => server.close());
  return -1;
}
