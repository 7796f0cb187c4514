import { Ownership } from "../commands/server/protection.ts";
import { catalog } from "../features.ts";
import { optionsBySignal, shutDown } from "../persistence/commands/shutdown.ts";
import { type CommandLine, readCommandLine } from "../server/command-line.ts";
import { HeapGuard } from "../server/heap-guard.ts";
import { measureHeap } from "../server/heap-size.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import { daemonize, logFile, supervisorOf } from "../server/program.ts";
import { Config } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import { MERZDB_VERSION } from "../version.ts";
import { DAEMON_FLAG, receiveCommandLine, reportToParent, startDaemon } from "./daemon.ts";
import { escapeUnsafe, Log } from "./log.ts";
import { MetricsSwitch } from "./metrics-switch.ts";
import { followOomScore, followTitle, keepPidFile, notifyReady, pinToProcessors } from "./supervision.ts";
import { collectGarbage, favourMainThread, raiseInliningBudget, startCollection } from "./v8-tuning.ts";

const USAGE = `Usage: merzdb [file.conf] [--setting value ...]   run a server
       merzdb cli [options] [command]              a command line
       merzdb console [options]                    a web console
       merzdb cluster [options]                    a cluster on this machine
       merzdb backup FILE [options]                copy a running server's data
       merzdb restore [FILE] [options]             put a backup back, or go back in time
       merzdb --version

A lone - reads more of the config from standard input.

Example: merzdb --port 7000 --dir ./data

Settings, with their defaults:`;

function help(): string {
  const settings = catalog.settings.filter((setting) => !setting.isInert).sort((a, b) => a.name.localeCompare(b.name));
  return [USAGE, ...settings.map((each) => `  --${each.name} ${each.default || '""'}\n      ${each.summary}`)].join(
    "\n",
  );
}

async function serve(commandLine: CommandLine, log: Log): Promise<void> {
  raiseInliningBudget();
  favourMainThread();
  const host = { ...nodeHost, log: log.write, collectGarbage, startCollection };
  const instance = new Instance(catalog, commandLine.directives, host);
  const { engine, network } = instance;
  engine.config.filePath = commandLine.filePath;
  engine.service(Ownership).ownsProcess = true;
  new HeapGuard(engine, measureHeap);
  log.follow(engine);
  followTitle(engine, commandLine);
  followOomScore(engine);
  for (const [signal, options] of Object.entries(optionsBySignal)) {
    process.on(signal, () => shutDown(engine, engine.config.get(options)));
  }
  // As in Redis, a closed terminal does not end the server.
  process.on("SIGHUP", () => {});
  const metrics = new MetricsSwitch(engine);
  try {
    await network.listenAsConfigured();
    if (!network.isListening) throw new SettingError("the settings give nowhere to listen");
    await metrics.start();
    await instance.open();
    // Only now is it sure that no other server has this port or folder, and with them this file.
    keepPidFile(engine);
    pinToProcessors(engine);
    const where = network.port > 0 ? ` on port ${network.port}` : "";
    log.write("notice", `merzdb ${MERZDB_VERSION}${where}. Ready to accept connections`);
    notifyReady(engine);
    reportToParent({});
    await instance.closed;
  } finally {
    await metrics.stop();
    await instance.close();
  }
  log.write("notice", "Stopped");
}

async function start(argv: string[]): Promise<void> {
  const isDaemon = argv[0] === DAEMON_FLAG;
  const commandLine = isDaemon ? await receiveCommandLine() : readCommandLine(argv);
  const config = new Config(catalog.settingsByName);
  config.load(commandLine.directives);
  if (config.get(daemonize) && !isDaemon && !supervisorOf(config)) return startDaemon(commandLine);
  const log = new Log(config);
  try {
    await serve(commandLine, log);
  } catch (error) {
    if (config.get(logFile)) log.write("warning", messageOf(error));
    throw error;
  }
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function main(argv: string[]): Promise<number> {
  try {
    if (argv[0] === "--help" || argv[0] === "-h") console.log(help());
    else await start(argv);
    return 0;
  } catch (error) {
    console.error(`merzdb: ${messageOf(error).split("\n").map(escapeUnsafe).join("\n")}`);
    reportToParent({ error: messageOf(error) });
    return 1;
  }
}
