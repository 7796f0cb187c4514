// Node's TLS options, from the settings. Every function here reads the files anew, and throws `SettingError`.
import { constants } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { ConnectionOptions, SecureContextOptions, TlsOptions } from "node:tls";
import { dir } from "../persistence/settings.ts";
import type { Config } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import type { Setting } from "../settings/setting.ts";
import * as settings from "./settings.ts";

const DEFAULT_VERSIONS: settings.TlsVersion[] = ["TLSv1.2", "TLSv1.3"];
const VERSION_BANS: Record<settings.TlsVersion, number> = {
  TLSv1: constants.SSL_OP_NO_TLSv1,
  "TLSv1.1": constants.SSL_OP_NO_TLSv1_1,
  "TLSv1.2": constants.SSL_OP_NO_TLSv1_2,
  "TLSv1.3": constants.SSL_OP_NO_TLSv1_3,
};

/** Loaded on first use, since it costs start-up time and memory. */
export function loadTls(): typeof import("node:tls") {
  return process.getBuiltinModule("node:tls");
}

/** Applies `read` to the path in a setting, which must be set. As in Redis, a relative one starts in `dir`. */
function readAt<Contents>(config: Config, setting: Setting<string>, read: (path: string) => Contents): Contents {
  if (config.get(setting) === "") throw new SettingError(`TLS needs ${setting.name}`);
  try {
    return read(resolve(config.get(dir), config.get(setting)));
  } catch (error) {
    throw new SettingError(`${setting.name}: ${(error as Error).message}`);
  }
}

function readPem(path: string): string {
  return readFileSync(path, "utf8").replace(/^\ufeff/, "");
}

function readFolder(folder: string): string[] {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile()).map(readPem);
}

/** Never empty, since Node would then trust the public authorities. */
function readAuthorities(config: Config): string[] {
  const { caCertFile, caCertDir } = settings;
  const authorities = [
    ...(config.get(caCertFile) ? [readAt(config, caCertFile, readPem)] : []),
    ...(config.get(caCertDir) ? readAt(config, caCertDir, readFolder) : []),
  ].filter((pem) => pem.includes("CERTIFICATE-----"));
  if (authorities.length > 0) return authorities;
  throw new SettingError("checking a peer's certificate needs an authority in tls-ca-cert-file or tls-ca-cert-dir");
}

/** Node takes the ciphers of all versions as one list, in which those of TLS 1.3 start with TLS_. */
function cipherList(config: Config): string {
  const defaults = loadTls().DEFAULT_CIPHERS.split(":");
  const isSuite = (name: string): boolean => name.startsWith("TLS_");
  const suites = config.get(settings.cipherSuites) || defaults.filter(isSuite).join(":");
  return `${suites}:${config.get(settings.ciphers) || defaults.filter((name) => !isSuite(name)).join(":")}`;
}

function contextOptions(config: Config, isClientIdentity: boolean): SecureContextOptions {
  const [cert, key, pass] = isClientIdentity
    ? [settings.clientCertFile, settings.clientKeyFile, settings.clientKeyFilePass]
    : [settings.certFile, settings.keyFile, settings.keyFilePass];
  const versions = config.get(settings.protocols).length > 0 ? config.get(settings.protocols) : DEFAULT_VERSIONS;
  const bans = settings.TLS_VERSIONS.filter((version) => !versions.includes(version)).map((each) => VERSION_BANS[each]);
  if (!config.get(settings.sessionCaching)) bans.push(constants.SSL_OP_NO_TICKET);
  return {
    cert: readAt(config, cert, readPem),
    key: readAt(config, key, readPem),
    passphrase: config.get(pass),
    ciphers: cipherList(config),
    minVersion: versions[0],
    maxVersion: versions.at(-1),
    secureOptions: bans.reduce((all, ban) => all | ban, 0),
  };
}

export function serverTlsOptions(config: Config): TlsOptions {
  const authClients = config.get(settings.authClients);
  return {
    ...contextOptions(config, false),
    ca: authClients === "no" ? undefined : readAuthorities(config),
    requestCert: authClients !== "no",
    rejectUnauthorized: authClients === "yes",
    dhparam: config.get(settings.dhParamsFile) ? readAt(config, settings.dhParamsFile, readPem) : undefined,
    honorCipherOrder: config.get(settings.preferServerCiphers),
    sessionTimeout: config.get(settings.sessionTimeout),
  };
}

/** For `loadTls().connect` to another server. As in Redis, its certificate must come from the authorities, under any name. */
export function outgoingTlsOptions(config: Config): ConnectionOptions {
  return {
    ...contextOptions(config, config.get(settings.clientCertFile) !== ""),
    ca: readAuthorities(config),
    rejectUnauthorized: true,
    checkServerIdentity: () => undefined,
  };
}
