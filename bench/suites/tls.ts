import { Authority } from "../../test/support/certificates.ts";
import { freePort } from "../../test/support/ports.ts";
import { get, set } from "../strings.ts";
import type { Suite, Workload } from "../suite.ts";

const authority = new Authority();
const port = await freePort();
const { cert, key } = authority.issue("client");
const overTls = {
  serverArguments: authority.serverArguments(port),
  target: { port, tls: { ca: authority.own.cert, cert, key } },
};

const workloads: Workload[] = [get, set, { ...get, name: "GET, no pipeline", pipeline: 1 }];

export default {
  title: "TLS with client certificates, at pipeline 16",
  target: "none; it needs openssl, and a peer built with TLS",
  hasFloor: true,
  workloads: workloads.map((workload) => ({ ...workload, ...overTls })),
} satisfies Suite;
