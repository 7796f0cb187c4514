import { anyText, integer, type Kind, oneOf, SettingError, yesNo } from "../settings/kinds.ts";
import { inert, type Setting, setting } from "../settings/setting.ts";

export const TLS_VERSIONS = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"] as const;
export type TlsVersion = (typeof TLS_VERSIONS)[number];

const versionList: Kind<TlsVersion[]> = {
  parse(text) {
    const words = text.toLowerCase().split(" ").filter(Boolean);
    const versions = TLS_VERSIONS.filter((version) => words.includes(version.toLowerCase()));
    if (versions.length === new Set(words).size) return versions;
    throw new SettingError(`argument(s) must be one of the following: ${TLS_VERSIONS.join(", ")}`);
  },
  format: (versions) => versions.join(" "),
  takesWords: true,
};

function text(name: string, summary: string, isSecret = false): Setting<string> {
  return setting({ name, summary, kind: anyText, default: "", isSecret });
}

export const certFile = text("tls-cert-file", "The server's certificate and its chain, as PEM.");
export const keyFile = text("tls-key-file", "The server's private key, as PEM.");
export const keyFilePass = text("tls-key-file-pass", "The passphrase of tls-key-file.", true);
export const clientCertFile = text("tls-client-cert-file", "Another certificate for the connections that it makes.");
export const clientKeyFile = text("tls-client-key-file", "The private key of tls-client-cert-file.");
export const clientKeyFilePass = text("tls-client-key-file-pass", "The passphrase of tls-client-key-file.", true);
export const caCertFile = text("tls-ca-cert-file", "The authorities that peers' certificates must come from, as PEM.");
export const caCertDir = text("tls-ca-cert-dir", "A folder of such authorities.");
export const dhParamsFile = text("tls-dh-params-file", "Diffie-Hellman parameters, as PEM.");
export const ciphers = text("tls-ciphers", "The ciphers of TLS 1.2 and older, in OpenSSL's syntax.");
export const cipherSuites = text("tls-ciphersuites", "The cipher suites of TLS 1.3.");

export const authClients = setting({
  name: "tls-auth-clients",
  summary: "Whether a client must show a certificate. With `optional`, one that it shows must be valid.",
  kind: oneOf("no", "yes", "optional"),
  default: "yes",
});

export const protocols = setting({
  name: "tls-protocols",
  summary: "The versions of TLS to allow. None means TLSv1.2 and TLSv1.3.",
  kind: versionList,
  default: "",
});

export const preferServerCiphers = setting({
  name: "tls-prefer-server-ciphers",
  summary: "Whether the server's order of ciphers counts, rather than the client's.",
  kind: yesNo,
  default: "no",
});

export const sessionCaching = setting({
  name: "tls-session-caching",
  summary: "Whether clients may resume sessions, by ticket.",
  kind: yesNo,
  default: "yes",
});

export const sessionTimeout = setting({
  name: "tls-session-cache-timeout",
  summary: "The seconds for which a session can be resumed.",
  kind: integer(),
  default: "300",
});

export const autoReloadSeconds = setting({
  name: "tls-auto-reload-interval",
  summary: "The seconds between looks for renewed certificates and keys. 0 is never.",
  kind: integer(),
  default: "0",
});

export const tlsSettings: Setting[] = [
  autoReloadSeconds,
  certFile,
  keyFile,
  keyFilePass,
  clientCertFile,
  clientKeyFile,
  clientKeyFilePass,
  caCertFile,
  caCertDir,
  dhParamsFile,
  ciphers,
  cipherSuites,
  authClients,
  protocols,
  preferServerCiphers,
  sessionCaching,
  sessionTimeout,
  inert("tls-session-cache-size", integer(), "20480"),
];
