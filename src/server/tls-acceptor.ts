import type { Socket } from "node:net";
import type { Server, TLSSocket } from "node:tls";
import type { Engine } from "../engine/engine.ts";
import { SettingError } from "../settings/kinds.ts";
import { bytesOfText } from "../settings/text.ts";
import { loadTls, outgoingTlsOptions, serverTlsOptions } from "../tls/options.ts";
import { clientCertFile } from "../tls/settings.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;

/** Shakes hands under the TLS settings and files as they were when it was made. It listens nowhere itself. */
export class TlsAcceptor {
  private readonly server: Server;

  /** Throws `SettingError`. */
  constructor({ config, host }: Engine, serve: (socket: TLSSocket) => void) {
    const { createServer, createSecureContext } = loadTls();
    try {
      this.server = createServer({ ...serverTlsOptions(config), handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
      if (config.get(clientCertFile)) createSecureContext(outgoingTlsOptions(config));
    } catch (error) {
      throw new SettingError(`Unable to configure TLS: ${(error as Error).message}`);
    }
    const refuse = (reason: unknown, socket: TLSSocket): void => {
      host.log("verbose", `Refused a TLS connection: ${reason}`);
      socket.destroy();
    };
    this.server.on("tlsClientError", refuse).on("secureConnection", (socket) => {
      if (socket.authorized || !socket.getPeerX509Certificate()) serve(socket);
      else refuse(socket.authorizationError, socket);
    });
  }

  accept(socket: Socket): void {
    this.server.emit("connection", socket);
  }
}

/** The names of users that the peer's certificate gives, as bytes. */
export function certifiedNames(socket: TLSSocket, field: "off" | "CN" | "URI"): string[] {
  if (field === "off" || !socket.authorized) return [];
  const { subject, subjectaltname = "" } = socket.getPeerCertificate();
  if (field === "CN") return [subject?.CN ?? []].flat().slice(0, 1).map(bytesOfText);
  // Node quotes, as JSON, a name that could be taken for several.
  const uris = subjectaltname.split(", ").flatMap((name) => (name.startsWith("URI:") ? name.slice("URI:".length) : []));
  return uris.map((uri) => bytesOfText(uri.startsWith('"') ? JSON.parse(uri) : uri));
}
