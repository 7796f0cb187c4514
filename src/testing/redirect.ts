/*
 * Sends every connection that is meant for Redis to the test's instance. Redis clients differ in everything but the
 * socket, so that is where it is done. Jest gives each test file its own globals and modules, but one `node:net`,
 * which is therefore where the state lives.
 */
import { Server, Socket } from "node:net";
import { runInThisContext } from "node:vm";

export const HOST = "127.0.0.1";
const DEFAULT_PORT = 6379;
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|::1|)$/i;
const STATE = Symbol.for("merzdb.redirect");

export interface Destination {
  readonly port: number;
  /** That of the REST API. */
  readonly httpPort?: number;
  /** Gets the client's end of each connection. */
  adopt?(socket: Socket): void;
  /** The next test file has begun. */
  retire?(): void;
}

interface State {
  destination: Destination;
  /** The addresses that the variables have named, which lead to the destination. */
  readonly replaced: Set<string>;
  /** Those that the variables may name without that. */
  readonly spared: Set<string>;
  /** Reads the variables of the running test file. */
  noteVariables(): void;
}

interface Address {
  readonly host?: string;
  readonly port?: number | string;
  readonly path?: string;
}

const canonical = ({ host = "", port, path }: Address): string =>
  path ?? `${LOCAL_HOST.test(host) ? HOST : host.toLowerCase()}:${Number(port)}`;

/** Where the variables say that Redis is. */
function configuredAddresses({ REDIS_URL = "", REDIS_HOST, REDIS_PORT }: NodeJS.ProcessEnv): string[] {
  const [, host, port] = /^(?:\w+:\/\/)?(?:.*@)?\[?([^/\]]*)\]?:(\d+)/.exec(REDIS_URL) ?? [];
  const path = /^(?:unix:(?:\/\/)?)?(\/[^?]+)/.exec(REDIS_URL)?.[1];
  return [canonical({ host, port, path }), canonical({ host: REDIS_HOST, port: REDIS_PORT })];
}

/** The forms that `socket.connect` takes. `net.connect` hands it an array. */
function addressIn([first, second]: unknown[]): Address {
  if (Array.isArray(first)) return addressIn(first);
  if (typeof first === "object") return first ?? {};
  if (Number.isNaN(Number(first))) return { path: String(first) };
  return { port: Number(first), host: typeof second === "string" ? second : undefined };
}

/** Gathers the addresses that this process listens on. They are the test's own servers, whatever variable names them. */
function noteListeners(addresses: Set<string>): void {
  const { listen } = Server.prototype;
  Server.prototype.listen = function (this: Server, ...args: unknown[]): Server {
    this.once("listening", () => {
      const bound = this.address();
      if (bound) addresses.add(canonical(typeof bound === "string" ? { path: bound } : { port: bound.port }));
    });
    return Reflect.apply(listen, this, args);
  };
}

function intercept(state: State): void {
  noteListeners(state.spared);
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const { port, httpPort, adopt } = state.destination;
    const address = addressIn(args);
    const name = canonical({ ...address, host: address.host ?? "" });
    // The app may have loaded a .env file over the variables.
    state.noteVariables();
    const isForRedis = (!address.path && Number(address.port) === DEFAULT_PORT) || state.replaced.has(name);
    if (isForRedis || name === `${HOST}:${port}` || name === `${HOST}:${httpPort}`) adopt?.(this);
    if (!isForRedis) return Reflect.apply(connect, this, args);
    const listener = args.flat().find((each) => typeof each === "function");
    return Reflect.apply(connect, this, [{ ...address, host: HOST, port, path: undefined }, listener]);
  };
}

/** Sets them for child processes too. Jest gives a test file a copy of the environment, which those do not get. */
export function setVariables(variables: Record<string, string>): void {
  for (const { env } of [process, runInThisContext("process")]) Object.assign(env, variables);
}

function noteVariables({ replaced, spared }: State): void {
  const added = configuredAddresses(process.env).filter((name) => !spared.has(name) && !replaced.has(name));
  for (const name of added) replaced.add(name);
  // A child process does not see what the variables were.
  if (added.length > 0) setVariables({ MERZDB_TEST_REPLACED: JSON.stringify([...replaced]) });
}

function stateFor(destination: Destination): State {
  const holder = Socket as { [STATE]?: State };
  if (!holder[STATE]) {
    const replaced = new Set<string>(JSON.parse(process.env.MERZDB_TEST_REPLACED ?? "[]"));
    holder[STATE] = { destination, replaced, spared: new Set(), noteVariables() {} };
    intercept(holder[STATE]);
  }
  const state = holder[STATE];
  state.spared.add(canonical({ port: destination.port }));
  state.noteVariables = () => noteVariables(state);
  return state;
}

/** From now on, and in place of any earlier one, this is what port 6379 of any host and the environment lead to. */
export function redirectTo(destination: Destination): void {
  const state = stateFor(destination);
  if (state.destination !== destination) state.destination.retire?.();
  state.destination = destination;
  state.noteVariables();
  const port = String(destination.port);
  setVariables({ REDIS_URL: `redis://${HOST}:${port}`, REDIS_HOST: HOST, REDIS_PORT: port, MERZDB_TEST_PORT: port });
}

/** For a process or thread that a test has started. The variables that it starts with are the test's choice. */
export function followTest(): void {
  const port = Number(process.env.MERZDB_TEST_PORT);
  if (!port) return;
  const { spared } = stateFor({ port });
  for (const name of configuredAddresses(process.env)) spared.add(name);
}
