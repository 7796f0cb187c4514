import { get, set } from "../strings.ts";
import type { Suite, Workload } from "../suite.ts";
import { overTls } from "../tls.ts";

const workloads: Workload[] = [get, set, { ...get, name: "GET, no pipeline", pipeline: 1 }];

export default {
  title: "TLS with client certificates, at pipeline 16",
  target: "none; it needs openssl, and a peer built with TLS",
  hasFloor: true,
  workloads: workloads.map((workload) => ({ ...workload, ...overTls })),
} satisfies Suite;
