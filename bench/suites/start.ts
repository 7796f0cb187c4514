import { LoadGenerator } from "../load.ts";
import type { Context, Suite } from "../suite.ts";
import { mixed } from "./mixed.ts";

const SECONDS_SHOWN = [1, 2, 3, 5, 10];

async function firstSeconds({ start }: Context): Promise<Record<string, number>> {
  const startMs = performance.now();
  const server = await start();
  const client = await server.connect();
  for (const command of mixed.setUp ?? []) await client.call(...command);
  const figures: Record<string, number> = { "ms to the first reply": performance.now() - startMs };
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
  target: "none; V8 compiles on the server's one core meanwhile",
  measurements: [{ name: "mixed", measure: firstSeconds }],
} satisfies Suite;
