import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { Failure } from "../client/failure.ts";
import type { Target } from "../client/target.ts";
import { Backend } from "./backend.ts";
import { serve } from "./http.ts";

export interface RunningConsole {
  url: string;
  close(): void;
}

async function listen(server: Server, port: number, advice: string): Promise<number> {
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Failure(`Port ${port} ${code === "EADDRINUSE" ? "is in use" : `cannot be opened (${code})`}. ${advice}`);
  }
}

/** Serves the page on loopback. `portAdvice` tells how to choose another port. */
export async function startConsole(target: Target, port: number, portAdvice: string): Promise<RunningConsole> {
  const backend = new Backend(target);
  const token = randomBytes(18).toString("hex");
  const server = createServer((request, response) => serve(backend, token, request, response));
  const close = (): void => {
    server.close().closeAllConnections();
    backend.close();
  };
  try {
    await backend.checkAccess();
    return { url: `http://127.0.0.1:${await listen(server, port, portAdvice)}/${token}/`, close };
  } catch (error) {
    close();
    throw error;
  }
}
