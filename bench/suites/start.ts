import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../test/support/client.ts";
import { freePort } from "../../test/support/ports.ts";
import { LoadGenerator } from "../load.ts";
import type { Context, Suite } from "../suite.ts";
import { mixed } from "./mixed.ts";

const SECONDS_SHOWN = [1, 2, 3, 5, 10];

async function answers(port: number): Promise<boolean> {
  try {
    const client = await connect(port);
    return (await client.call("PING").finally(() => client.close())) === "PONG";
  } catch {
    return false;
  }
}

/** `start` itself asks at pauses of up to 50 ms, so this asks beside it. */
async function firstReply({ start }: Context): Promise<Record<string, number>> {
  const port = await freePort();
  let isStarting = true;
  const startMs = performance.now();
  const starting = start(["--port", port]);
  starting
    .catch(() => {})
    .then(() => {
      isStarting = false;
    });
  while (isStarting && !(await answers(port))) await sleep(1);
  const replyMs = performance.now() - startMs;
  await starting;
  const emptyStartMs = performance.now();
  execFileSync(process.execPath, ["--eval", "0"]);
  return { "ms to the first reply": replyMs, "ms for an empty Node": performance.now() - emptyStartMs };
}

async function firstSeconds({ start }: Context): Promise<Record<string, number>> {
  const server = await start();
  const client = await server.connect();
  for (const command of mixed.setUp ?? []) await client.call(...command);
  const figures: Record<string, number> = {};
  const generator = await LoadGenerator.open(server.port, mixed);
  for (let second = 1; second <= Math.max(...SECONDS_SHOWN); second++) {
    const { requests, seconds } = await generator.run({ seconds: 1 });
    if (SECONDS_SHOWN.includes(second)) figures[`thousand requests in second ${second}`] = requests / seconds / 1000;
  }
  generator.close();
  return figures;
}

export default {
  title: "The first seconds of an empty server",
  target: "the first reply within twice an empty Node; V8 then compiles on the server's one core",
  measurements: [
    { name: "PING", measure: firstReply },
    { name: "mixed", measure: firstSeconds },
  ],
} satisfies Suite;
