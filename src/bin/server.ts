import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Host, LogLevel } from "../engine/host.ts";
import { catalog } from "../features.ts";
import { shutDown } from "../persistence/commands/shutdown.ts";
import { readCommandLine } from "../server/command-line.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import { SettingError } from "../settings/kinds.ts";
import { MERZDB_VERSION } from "../version.ts";
import { raiseInliningBudget } from "./v8-tuning.ts";

const USAGE = `Usage: merzdb [file.conf] [--setting value ...]   run a server
       merzdb cli [options] [command]              a command line
       merzdb console [options]                    a web console
       merzdb --version

Example: merzdb --port 7000 --dir ./data

Settings, with their defaults:`;

function help(): string {
  const settings = catalog.settings.filter((setting) => !setting.isInert).sort((a, b) => a.name.localeCompare(b.name));
  return [USAGE, ...settings.map((each) => `  --${each.name} ${each.default || '""'}\n      ${each.summary}`)].join(
    "\n",
  );
}

let collect: (() => void) | undefined;

const serverHost: Host = {
  ...nodeHost,
  log: (level: LogLevel, message: string) => console.log(`${new Date().toISOString()} ${level} ${message}`),
  collectGarbage() {
    if (!collect) setFlagsFromString("--expose-gc");
    collect ??= runInNewContext("gc") as () => void;
    collect();
  },
};

async function serve(argv: string[]): Promise<void> {
  raiseInliningBudget();
  const instance = new Instance(catalog, readCommandLine(argv), serverHost);
  const { network } = instance;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => shutDown(instance.engine));
  try {
    await network.listenAsConfigured();
    if (!network.isListening) throw new SettingError("the settings give nowhere to listen");
    await instance.open();
  } catch (error) {
    await instance.close();
    throw error;
  }
  serverHost.log("notice", `merzdb ${MERZDB_VERSION} on port ${network.port}. Ready to accept connections`);
  await instance.closed;
  serverHost.log("notice", "Stopped");
}

export async function main(argv: string[]): Promise<number> {
  try {
    if (argv[0] === "--help" || argv[0] === "-h") console.log(help());
    else await serve(argv);
    return 0;
  } catch (error) {
    console.error(`merzdb: ${error instanceof Error ? error.message : error}`);
    return 1;
  }
}
