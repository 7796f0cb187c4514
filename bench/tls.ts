// What a workload needs to go over TLS, with client certificates.
import { Authority } from "../test/support/certificates.ts";
import { freePort } from "../test/support/ports.ts";

const authority = new Authority();
const port = await freePort();
const { cert, key } = authority.issue("client");

export const overTls = {
  serverArguments: authority.serverArguments(port),
  target: { port, tls: { ca: authority.own.cert, cert, key } },
};
