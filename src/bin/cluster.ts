// `merzdb cluster`: a cluster on this machine, with one process for each node.

import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describeError, Failure, reportFailures } from "../client/failure.ts";
import { describeOptions, parseInteger, parseOptions, type Values } from "../client/options.ts";
import { formCluster, MAX_LOCAL_NODES, waitUntilUp } from "../cluster/formation.ts";
import { BUS_PORT_OFFSET } from "../cluster/state/node.ts";
import { replaceFileSync } from "../persistence/disk/replace-sync.ts";
import { readCommandLine } from "../server/command-line.ts";
import type { Directive } from "../settings/config.ts";
import { MAX_PORT } from "../settings/kinds.ts";
import { HOST, NodeProcess } from "./cluster-node.ts";

const OPTIONS = {
  shards: { value: "N", help: "How many primaries share the slots (3)" },
  replicas: { value: "N", help: "How many replicas each primary has (0)" },
  port: { value: "PORT", help: "The first node's port; the others follow it (30001)" },
  dir: { value: "FOLDER", help: "Where the nodes keep their data and logs (merzdb-cluster)" },
  help: { help: "Print this help" },
};

const USAGE = `Usage: merzdb cluster [options] [-- [file.conf] [--setting value ...]]

Runs a cluster on ${HOST} until Ctrl-C. Running it again on the same folder brings the same cluster back.
Settings after -- apply to every node.

${describeOptions(OPTIONS)}`;

const DEFAULT_SHAPE = { shards: 3, replicas: 0, port: 30001 };
const LAYOUT_FILE = "cluster.json";
const OWN_SETTINGS =
  /^(port|bind|dir|daemonize|tls-(port|cluster)|metrics-port|cluster-(enabled|port|announce-(ip|.*port)))$/i;

type Layout = typeof DEFAULT_SHAPE & { isFormed: boolean };

function readLayout(path: string): Layout | undefined {
  if (!existsSync(path)) return undefined;
  try {
    const layout = JSON.parse(readFileSync(path, "utf8").trim());
    if (Object.keys(DEFAULT_SHAPE).every((name) => Number.isInteger(layout[name]))) return layout;
    throw new Error("a number is missing");
  } catch (error) {
    throw new Failure(`Cannot read ${path}: ${describeError(error)}`);
  }
}

function writeLayout(path: string, layout: Layout): void {
  replaceFileSync(path, `${JSON.stringify(layout)}\n`);
}

function chooseLayout(values: Values<typeof OPTIONS>, saved: Layout | undefined, folder: string): Layout {
  const layout = { ...DEFAULT_SHAPE, isFormed: false, ...saved };
  for (const name of ["shards", "replicas", "port"] as const) {
    const max = name === "port" ? MAX_PORT - BUS_PORT_OFFSET : MAX_LOCAL_NODES;
    layout[name] = parseInteger(`--${name}`, values[name] ?? String(layout[name]), name === "replicas" ? 0 : 1, max);
    if (!saved || layout[name] === saved[name]) continue;
    throw new Failure(
      `The cluster in ${folder} was made with --${name} ${saved[name]}. Leave that out, or give another --dir.`,
    );
  }
  if (nodeCount(layout) > MAX_LOCAL_NODES) throw new Failure(`A local cluster has at most ${MAX_LOCAL_NODES} nodes.`);
  return layout;
}

const nodeCount = ({ shards, replicas }: Layout): number => shards * (replicas + 1);

function settingsOf(values: Record<string, string | number>): Directive[] {
  return Object.entries(values).map(([name, value]) => ({ name, words: [String(value)], source: "merzdb cluster" }));
}

function startAll(nodes: NodeProcess[], folder: string, shared: readonly Directive[]): Promise<unknown> {
  const password = shared.findLast(({ name }) => name.toLowerCase() === "requirepass")?.words[0] || undefined;
  const defaults = settingsOf({ logfile: "merzdb.log", masterauth: password ?? "" });
  const common = settingsOf({ bind: HOST, "cluster-enabled": "yes", "cluster-announce-ip": HOST });
  return Promise.all(
    nodes.map((node, index) => {
      const dir = join(folder, `node-${index + 1}`);
      mkdirSync(dir, { recursive: true });
      return node.start([...defaults, ...shared, ...common, ...settingsOf({ port: node.port, dir })], password);
    }),
  );
}

async function report(nodes: NodeProcess[], folder: string): Promise<void> {
  for (const node of nodes) {
    const own = (await node.call("CLUSTER", "NODES")).split("\n").find((line) => line.includes(" myself,")) ?? "";
    const role = own.includes(" myself,slave") ? "replica" : `primary  ${own.split(" ").slice(8, 12).join(" ")}`;
    console.log(`${HOST}:${node.port}  pid ${node.pid}  ${role}`);
    node.disconnect();
  }
  console.log(`The cluster is ready, with its data and logs in ${folder}. Ctrl-C stops it.`);
  console.log(`Try: merzdb cli -c -p ${nodes[0].port}`);
}

async function run(argv: string[]): Promise<number> {
  const { values, rest } = parseOptions(argv, OPTIONS);
  if (values.help !== undefined) {
    console.log(USAGE);
    return 0;
  }
  const shared = readCommandLine(rest).directives;
  const own = shared.find(({ name }) => OWN_SETTINGS.test(name));
  if (own) throw new Failure(`merzdb cluster does not take the setting '${own.name}'. See --help.`);
  const folder = resolve(values.dir ?? "merzdb-cluster");
  const layoutPath = join(folder, LAYOUT_FILE);
  const layout = chooseLayout(values, readLayout(layoutPath), folder);

  const nodes = Array.from({ length: nodeCount(layout) }, (_, index) => new NodeProcess(layout.port + index));
  let isStopping = false;
  const stop = (): void => {
    isStopping = true;
    for (const node of nodes) node.stop();
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"]) process.on(signal, stop);
  try {
    await startAll(nodes, folder, shared);
    if (layout.isFormed) await waitUntilUp(nodes).catch((error) => isStopping || console.error(describeError(error)));
    else {
      writeLayout(layoutPath, layout);
      await formCluster(nodes, layout.shards);
      writeLayout(layoutPath, { ...layout, isFormed: true });
    }
    await report(nodes, folder);
  } catch (error) {
    const wasAsked = isStopping;
    stop();
    await Promise.all(nodes.map((node) => node.ended));
    if (wasAsked) return 0;
    throw error;
  }

  // The others carry on when one ends, so that a failover can be tried out.
  const outcomes = nodes.map(async (node) => {
    const isClean = await node.ended;
    if (!isClean) console.error(`The node on port ${node.port} has died.`);
    return isClean;
  });
  return (await Promise.all(outcomes)).every(Boolean) ? 0 : 1;
}

export function main(argv: string[]): Promise<number> {
  return reportFailures(() => run(argv).catch((error: Error) => Promise.reject(new Failure(error.message))));
}
