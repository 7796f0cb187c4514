import type { Server } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import type { Engine } from "../engine/engine.ts";
import * as rest from "../http/server.ts"; // on first use
import { httpToken } from "../http/settings.ts";
import { Admission } from "../server/admission.ts";
import { listenNow } from "../server/bind-now.ts";
import { HOST, setVariables } from "./redirect.ts";

const BACKLOG = 511;

/** Points @upstash/redis's variables at this engine. Tests that never connect do not load the REST API. */
export function serveRest(engine: Engine): { port: number; close(): void } {
  let httpServer: Server | undefined;
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    if (engine.isClosing) return void socket.destroy();
    engine.service(Admission).track(socket.unref());
    httpServer ??= rest.createRestServer(engine, () => {});
    httpServer.emit("connection", socket);
  });
  if (listenNow(server.unref(), HOST, 0, BACKLOG) !== 0) throw new Error(`merzdb cannot listen on ${HOST}`);
  const { port } = server.address() as AddressInfo;
  const token = engine.randomId();
  engine.config.set(httpToken, token);
  setVariables({ UPSTASH_REDIS_REST_URL: `http://${HOST}:${port}`, UPSTASH_REDIS_REST_TOKEN: token });
  return { port, close: () => void server.close() };
}
