// The console's connections: to one server, or to the nodes of that server's cluster.
import { type Command, Connection } from "../client/connection.ts";
import { Failure } from "../client/failure.ts";
import { parseAddress, parseInfo } from "../client/info.ts";
import { bytesOf, type Reply } from "../client/reply.ts";
import { addressOf, type Target } from "../client/target.ts";
import { type ClusterNode, parseClusterNodes } from "./cluster-nodes.ts";
import { type Cluster, HOME, type Scope } from "./protocol.ts";

const MAX_REDIRECTS = 5;
const SURVEY_TIMEOUT_MS = 3000;

/** Gives up on a node that is silent. Its work is not undone, so this is only for reads. */
export function within<T>(timeoutMs: number, target: Target, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Failure(`${addressOf(target)} is not answering.`)), timeoutMs);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** One for each value of cluster-preferred-endpoint-type. */
function endpointsOf({ address, hostname = "" }: ClusterNode): string[] {
  const { port } = parseAddress(address);
  return [address, `${hostname}:${port}`, `:${port}`];
}

export class Servers {
  private readonly connections = new Map<string, Promise<Connection>>();
  /** By the cluster's own addresses. A request can name no others. */
  private members = new Map<string, Target>();
  /** Every way in which a redirection may name a member. */
  private endpoints = new Set<string>();
  /** The node that answered last. */
  private entry: Target;
  private homeAddress = "";
  private isCluster = false;
  private isClosed = false;

  constructor(readonly home: Target) {
    this.entry = home;
  }

  /** Fails if the server is down or refuses the login. */
  async checkAccess(): Promise<void> {
    const connection = await this.connect(this.home);
    await connection.call("PING");
    const [report] = await connection.batch([["INFO", "cluster"]]);
    this.isCluster = parseInfo(bytesOf(report)).cluster_enabled === "1";
  }

  targetOf({ db, node }: Scope): Target {
    const target = node === undefined ? this.entry : node === HOME ? this.home : this.members.get(node);
    if (!target) throw new Failure(`${node} is not a node of the cluster.`);
    return { ...target, db };
  }

  /** Asks one node after another, until one tells what the cluster looks like. Null for a single server. */
  async survey(): Promise<Cluster | null> {
    if (!this.isCluster) return null;
    let firstFailure: unknown;
    for (const target of new Set([this.entry, this.home, ...this.members.values()])) {
      try {
        return await within(SURVEY_TIMEOUT_MS, target, this.surveyFrom(target));
      } catch (error) {
        firstFailure ??= error;
      }
    }
    throw firstFailure;
  }

  /** Sends commands in one round trip, and then each that was redirected to where it belongs. */
  async batch(target: Target, commands: readonly Command[], isAsking = false, redirects = 0): Promise<Reply[]> {
    const connection = await this.connect(target);
    const all = await connection.batch(isAsking ? commands.flatMap((command) => [["ASKING"], command]) : commands);
    const replies = isAsking ? all.filter((_, i) => i % 2 === 1) : all;
    const follow = async (reply: Reply, i: number): Promise<Reply> => {
      const [, kind, address] = (reply instanceof Error && /^(MOVED|ASK) \d+ (\S+)$/.exec(reply.message)) || [];
      const next = address && redirects < MAX_REDIRECTS && (await this.locate(address, target));
      if (!next) return reply;
      return (await this.batch(next, [commands[i]], kind === "ASK", redirects + 1))[0];
    };
    return Promise.all(replies.map(follow));
  }

  /** Where a redirection leads, if to a node of the cluster. Any script can forge one, and the login would follow it. */
  async locate(address: string, from: Target): Promise<Target | undefined> {
    if (!this.endpoints.has(address)) await this.survey().catch(() => {});
    if (!this.endpoints.has(address)) return undefined;
    const { host, port, socketPath } = this.members.get(address) ?? this.targetAt(address, from);
    return { ...from, host, port, socketPath };
  }

  connect(target: Target, purpose = "data"): Promise<Connection> {
    const name = `${addressOf(target)} ${target.db} ${purpose}`;
    const known = this.connections.get(name);
    if (known) return known;
    const opening = this.open(target);
    const forget = (): boolean => this.connections.delete(name);
    opening.then(({ closed }) => closed).then(forget, forget);
    this.connections.set(name, opening);
    return opening;
  }

  /** A connection that is not shared. */
  async open(target: Target): Promise<Connection> {
    const connection = await Connection.open(target);
    if (this.isClosed) connection.close();
    // The name only labels it on the Clients page, so a refusal does not matter.
    connection.batch([["CLIENT", "SETNAME", "merzdb-console"]]).catch(() => {});
    return connection;
  }

  close(): void {
    this.isClosed = true;
    for (const opening of this.connections.values())
      opening.then(
        (connection) => connection.close(),
        () => {},
      );
  }

  private async surveyFrom(target: Target): Promise<Cluster> {
    const connection = await this.connect(target);
    const nodes = parseClusterNodes(bytesOf(await connection.call("CLUSTER", "NODES")));
    const { cluster_state } = parseInfo(bytesOf(await connection.call("CLUSTER", "INFO")));
    if (target === this.home) this.homeAddress = nodes.find((node) => node.isMyself)?.address ?? "";
    this.entry = target;
    this.endpoints = new Set(nodes.flatMap(endpointsOf));
    this.members = new Map(
      nodes.map(({ address, hostname, isMyself }) => {
        // Home may be reached in its own way, such as through a tunnel.
        if (address === this.homeAddress) return [address, this.home];
        return [address, isMyself ? target : this.targetAt(address, target, hostname)];
      }),
    );
    return { nodes, isUp: cluster_state === "ok", homeAddress: this.homeAddress };
  }

  /** A certificate is for a node's name, where it has one. */
  private targetAt(address: string, namedBy: Target, hostname?: string): Target {
    const { host, port } = parseAddress(address);
    return { ...this.home, host: (this.home.tls && hostname) || host || namedBy.host, port, socketPath: undefined };
  }
}
