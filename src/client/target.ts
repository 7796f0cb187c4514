// Which server a tool talks to, as its options, a URL and the environment say.
import type { ConnectionOptions } from "node:tls";
import { MAX_PORT } from "../settings/kinds.ts";
import { Failure } from "./failure.ts";
import { type Option, parseInteger, readOptionFile, type Values } from "./options.ts";
import { type Bytes, toBytes } from "./text.ts";

/** What carries a connection's bytes. */
export interface Wire {
  write(bytes: Uint8Array): void;
  close(): void;
}

export interface WireListener {
  onData(bytes: Uint8Array): void;
  onClose(): void;
}

/** A server, and the state in which a connection to it starts. */
export interface Target {
  host: string;
  port: number;
  socketPath?: string;
  /** Reaches a server inside this program, which `host` then only names. */
  dial?(listener: WireListener): Wire;
  tls?: ConnectionOptions;
  user?: Bytes;
  password?: Bytes;
  db: number;
  protocol: 2 | 3;
}

export const CONNECTION_OPTIONS = {
  host: { short: "h", value: "HOST", help: "The server's host (127.0.0.1)" },
  port: { short: "p", value: "PORT", help: "The server's port (6379)" },
  socket: { short: "s", value: "PATH", help: "A Unix socket, in place of host and port" },
  url: { short: "u", value: "URL", help: "redis://[[user]:password@]host[:port][/db], or rediss:// for TLS" },
  user: { value: "NAME", help: "The ACL user" },
  pass: { short: "a", value: "PASSWORD", help: "The password; the REDISCLI_AUTH variable keeps it out of `ps`" },
  db: { short: "n", value: "NUMBER", help: "The database (0)" },
  tls: { help: "Connect with TLS" },
  cacert: { value: "FILE", help: "The certificate authority to trust" },
  cert: { value: "FILE", help: "The client's certificate" },
  key: { value: "FILE", help: "The client's private key" },
  sni: { value: "HOST", help: "The name to ask for and expect in the server's certificate" },
  insecure: { help: "Do not check the server's certificate" },
} satisfies Record<string, Option>;

type ConnectionValues = Values<typeof CONNECTION_OPTIONS>;

function valuesOfUrl(text: string): ConnectionValues {
  try {
    const url = new URL(text);
    if (!/^(redis|valkey)s?:$/.test(url.protocol)) throw new TypeError();
    // As in redis-cli, a lone word before the @ is the password.
    const [user, pass] = url.password ? [url.username, url.password] : ["", url.username];
    return {
      host: url.hostname.replace(/^\[|\]$/g, "") || undefined,
      port: url.port || undefined,
      db: url.pathname.slice(1) || undefined,
      user: decodeURIComponent(user) || undefined,
      pass: decodeURIComponent(pass) || undefined,
      tls: url.protocol.endsWith("ss:") || url.protocol === "valkeys:" ? "" : undefined,
    };
  } catch {
    // The URL is not repeated, since it may hold a password.
    throw new Failure("The URL must look like redis://user:password@host:6379/0, with special characters %-encoded.");
  }
}

function tlsOptions(values: ConnectionValues): ConnectionOptions | undefined {
  const { tls, cacert, cert, key, sni, insecure } = values;
  if ([tls, cacert, cert, key, sni, insecure].every((value) => value === undefined)) return undefined;
  return {
    ca: cacert && readOptionFile("--cacert", cacert),
    cert: cert && readOptionFile("--cert", cert),
    key: key && readOptionFile("--key", key),
    servername: sni,
    rejectUnauthorized: insecure === undefined,
  };
}

/** Single options win over the URL's parts, and both over the environment. */
export function targetOf(given: ConnectionValues): Target {
  const values = { ...(given.url !== undefined && valuesOfUrl(given.url)), ...given };
  const password = values.pass ?? (process.env.REDISCLI_AUTH || undefined);
  return {
    host: values.host ?? "127.0.0.1",
    port: parseInteger("The port", values.port ?? "6379", 1, MAX_PORT),
    socketPath: values.socket,
    tls: tlsOptions(values),
    user: values.user && toBytes(values.user),
    password: password && toBytes(password),
    db: parseInteger("The database", values.db ?? "0", 0),
    protocol: 2,
  };
}

export function addressOf({ socketPath, host, port, dial }: Target): string {
  if (dial) return host;
  return socketPath ?? `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
