import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const NEW_CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
const AS_LEAF = [
  "-addext",
  "basicConstraints=CA:FALSE",
  "-addext",
  "subjectAltName=IP:127.0.0.1,URI:spiffe://test/app",
];

/** A throwaway certificate authority in a temporary folder. It needs `openssl`. */
export class Authority {
  readonly folder = mkdtempSync(join(tmpdir(), "merzdb-tls-"));
  readonly own = this.create("authority", []);

  constructor() {
    process.on("exit", () => rmSync(this.folder, { recursive: true, force: true }));
  }

  issue(name: string): Identity {
    return this.create(name, ["-CA", this.own.certPath, "-CAkey", this.own.keyPath, ...AS_LEAF]);
  }

  /** For a server that shows a new certificate, and trusts this authority. */
  serverArguments(tlsPort: number): (string | number)[] {
    const { certPath, keyPath } = this.issue("server");
    const files = ["--tls-cert-file", certPath, "--tls-key-file", keyPath, "--tls-ca-cert-file", this.own.certPath];
    return ["--tls-port", tlsPort, ...files];
  }

  private create(name: string, options: string[]): Identity {
    const [certPath, keyPath] = ["crt", "key"].map((ending) => join(this.folder, `${name}.${ending}`));
    const output = ["-subj", `/CN=${name}`, "-out", certPath, "-keyout", keyPath];
    execFileSync("openssl", [...NEW_CERTIFICATE, ...output, ...options], { stdio: "pipe" });
    return { certPath, keyPath, cert: readFileSync(certPath), key: readFileSync(keyPath) };
  }
}

export interface Identity {
  certPath: string;
  keyPath: string;
  cert: Buffer;
  key: Buffer;
}
