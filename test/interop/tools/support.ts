import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, before, beforeEach, describe } from "node:test";
import type { Client } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { MERZDB_BIN, type Server, startMerzdb, startRedis } from "../../support/servers.ts";

const SERVERS = { Redis: startRedis, merzdb: startMerzdb };

export interface Fixture {
  server: Server;
  client: Client;
  /** The tools' arguments for reaching the server. */
  at: string[];
}

/** Declares the same tests once for each server. Each test starts with no keys. */
export function onEachServer(title: string, declare: (fixture: Fixture, serverName: string) => void): void {
  for (const [name, start] of Object.entries(SERVERS)) {
    describe(`${title} on ${name}`, () => {
      const fixture = {} as Fixture;
      before(async () => {
        const server = await start();
        Object.assign(fixture, { server, client: await server.connect(), at: ["-p", String(server.port)] });
      });
      beforeEach(() => fixture.client.call("FLUSHALL"));
      declare(fixture, name);
      // Hooks run in the order of their declaration, and the tests' own may still need the server.
      after(() => fixture.server.stop());
    });
  }
}

export interface Outcome {
  status: number | null;
  /** One character for each byte. */
  stdout: string;
  stderr: string;
}

export function run(file: string, args: string[], input = "", env = {}): Promise<Outcome> {
  return new Promise((resolve) => {
    const options = {
      encoding: "latin1",
      env: { ...process.env, REDISCLI_AUTH: undefined, ...env },
      timeout: 60_000,
    } as const;
    const child = execFile(file, args, options, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin?.on("error", () => {}).end(input, "latin1");
  });
}

export const merzdb = (args: string[], input?: string, env?: object): Promise<Outcome> =>
  run(process.execPath, [MERZDB_BIN, ...args], input, env);

export function assertOneLineFailure({ status, stdout, stderr }: Outcome, pattern: RegExp): void {
  assert.match(stderr, pattern);
  assert.deepEqual({ status, stdout, lines: stderr.trimEnd().split("\n").length }, { status: 1, stdout: "", lines: 1 });
}

/** Two Redis primaries. The key "b" belongs to the first, and "a" to the second. */
export async function startCluster(): Promise<Server[]> {
  const nodes = await Promise.all([0, 1].map(() => startRedis(["--cluster-enabled", "yes"])));
  const clients = await Promise.all(nodes.map((node) => node.connect()));
  for (const [i, client] of clients.entries()) await client.call("CLUSTER", "ADDSLOTSRANGE", i * 8192, i * 8192 + 8191);
  await clients[0].call("CLUSTER", "MEET", "127.0.0.1", nodes[1].port);
  for (const client of clients) await eventually(async () => /state:ok/.test(await client.raw("CLUSTER", "INFO")));
  return nodes;
}
