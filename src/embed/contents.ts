// Fixtures and dumps. Their code, and that of the types that they meet, is loaded on first use.
import type { Engine } from "../engine/engine.ts";
import type { Data, DumpOptions } from "./tools/data.ts";
import * as dumps from "./tools/dump.ts"; // on first use
import * as fixtures from "./tools/fixtures.ts"; // on first use

export async function replaceData(engine: Engine, data: Data): Promise<void> {
  await engine.host.fetchCode?.();
  return fixtures.replaceData(engine, data);
}

export async function dumpData(engine: Engine, options: DumpOptions): Promise<Data> {
  await engine.host.fetchCode?.();
  return dumps.dump(engine, options);
}
