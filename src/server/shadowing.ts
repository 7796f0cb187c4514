import { once } from "node:events";
import { connect } from "node:net";

const LOOPBACK_FOR = new Map([
  ["127.0.0.1", "127.0.0.1"],
  ["0.0.0.0", "127.0.0.1"],
  ["::1", "::1"],
  ["::", "::1"],
  ["localhost", "localhost"],
]);
const TIMEOUT_MS = 500;

/**
 * macOS and Windows let one program have a port on loopback while another has it on all addresses, as Docker does.
 * Clients of the one would then silently reach the other. This fails as `listen` does on Linux.
 */
export async function refuseToShadow(host: string, port: number): Promise<void> {
  const loopback = LOOPBACK_FOR.get(host);
  if (process.platform === "linux" || port === 0 || loopback === undefined) return;
  const probe = connect({ host: loopback, port, timeout: TIMEOUT_MS });
  probe.on("timeout", () => probe.destroy(new Error("No answer")));
  // A socket that is given the very port that it dials connects to itself.
  const isTaken = await once(probe, "connect").then(
    () => probe.localPort !== port,
    () => false,
  );
  probe.destroy();
  if (!isTaken) return;
  const error = new Error(`listen EADDRINUSE: address already in use ${host}:${port}`);
  throw Object.assign(error, { code: "EADDRINUSE", syscall: "listen", address: host, port });
}
