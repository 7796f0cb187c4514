/*
 * Sends every connection that is meant for Redis to the test's instance. Redis clients differ in everything but the
 * socket, so that is where it is done. Jest gives each test file its own globals and modules, but one `node:net`,
 * which is therefore where the state lives.
 */
import { Socket } from "node:net";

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

interface Address {
  readonly host?: string;
  readonly port?: number | string;
  readonly path?: string;
}

const canonical = ({ host = "", port, path }: Address): string =>
  path ?? `${LOCAL_HOST.test(host) ? HOST : host.toLowerCase()}:${Number(port)}`;

/** Where the developer's own Redis is, by the variables that are about to be replaced. */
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

function intercept(state: { destination: Destination }): void {
  // A child process no longer sees the original variables.
  const configured: string[] = [
    ...JSON.parse(process.env.MERZDB_TEST_REPLACED ?? "[]"),
    ...configuredAddresses(process.env),
  ];
  process.env.MERZDB_TEST_REPLACED = JSON.stringify(configured);
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const { port, httpPort, adopt } = state.destination;
    const address = addressIn(args);
    const name = canonical({ ...address, host: address.host ?? "" });
    const isForRedis = (!address.path && Number(address.port) === DEFAULT_PORT) || configured.includes(name);
    if (isForRedis || name === `${HOST}:${port}` || name === `${HOST}:${httpPort}`) adopt?.(this);
    if (!isForRedis) return Reflect.apply(connect, this, args);
    const listener = args.flat().find((each) => typeof each === "function");
    return Reflect.apply(connect, this, [{ ...address, host: HOST, port, path: undefined }, listener]);
  };
}

/** From now on, and in place of any earlier one, this is what port 6379 of any host and the environment lead to. */
export function redirectTo(destination: Destination): void {
  const holder = Socket as { [STATE]?: { destination: Destination } };
  const state = holder[STATE];
  if (state) {
    state.destination.retire?.();
    state.destination = destination;
  } else {
    holder[STATE] = { destination };
    intercept(holder[STATE]);
  }
  const port = String(destination.port);
  Object.assign(process.env, { REDIS_URL: `redis://${HOST}:${port}`, REDIS_HOST: HOST, REDIS_PORT: port });
}
