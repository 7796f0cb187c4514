import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { parseArgs } from "node:util";
import { describeError, Failure } from "./failure.ts";
import { type Bytes, toBytes } from "./text.ts";

export interface Option {
  short?: string;
  /** The name of the option's value in the help. An option without one is a switch. */
  value?: string;
  help: string;
}

/** A switch that is on has the value "". */
export type Values<Options> = Partial<Record<keyof Options, string>>;

/** A server, and the state in which a connection to it starts. */
export interface Target {
  host: string;
  port: number;
  socketPath?: string;
  tls?: ConnectionOptions;
  user?: Bytes;
  password?: Bytes;
  db: number;
  protocol: 2 | 3;
}

export const MAX_PORT = 65535;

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

/** Reads options up to the first other word, so that the `-1` of `LRANGE list 0 -1` stays an argument. */
export function parseOptions<Options extends Record<string, Option>>(
  argv: string[],
  options: Options,
): { values: Values<Options>; rest: string[] } {
  const declared = Object.entries(options).map(([name, { short, value }]) => [
    name,
    { type: value ? "string" : "boolean", ...(short && { short }) },
  ]);
  const { tokens } = parseArgs({ args: argv, options: Object.fromEntries(declared), strict: false, tokens: true });
  const values: Values<Options> = {};
  for (const token of tokens) {
    if (token.kind === "positional") return { values, rest: argv.slice(token.index) };
    if (token.kind !== "option") continue;
    if (!Object.hasOwn(options, token.name)) throw new Failure(`Unknown option ${token.rawName}. See --help.`);
    const needsValue = options[token.name]?.value !== undefined;
    if (needsValue !== (token.value !== undefined)) {
      throw new Failure(`${token.rawName} ${needsValue ? "needs a" : "takes no"} value. See --help.`);
    }
    values[token.name as keyof Options] = token.value ?? "";
  }
  return { values, rest: [] };
}

export function describeOptions(options: Record<string, Option>): string {
  const lines = Object.entries(options).map(([name, { short, value, help }]) => {
    const spelling = `${short ? `-${short},` : "   "} --${name} ${value ?? ""}`;
    return `  ${spelling.padEnd(28)}${help}`;
  });
  return lines.join("\n");
}

export function parseInteger(what: string, text: string, min: number, max = 2 ** 31 - 1): number {
  if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Failure(`${what} must be a whole number from ${min} to ${max}, not "${text}".`);
}

export function readOptionFile(option: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Failure(`Cannot read the ${option} file (${describeError(error)}). Check the path.`);
  }
}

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

export function addressOf({ socketPath, host, port }: Target): string {
  return socketPath ?? `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
