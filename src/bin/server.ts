import { Ownership } from "../commands/server/protection.ts";
import { catalog } from "../features.ts";
import { optionsBySignal, shutDown } from "../persistence/commands/shutdown.ts";
import { dir } from "../persistence/settings.ts";
import { type CommandLine, readCommandLine } from "../server/command-line.ts";
import { HeapGuard } from "../server/heap-guard.ts";
import { measureHeap } from "../server/heap-size.ts";
import { Instance } from "../server/instance.ts";
import { nodeHost } from "../server/node-host.ts";
import { daemonize, logFile, supervisorOf } from "../server/program.ts";
import { ResidentGuard } from "../server/resident-guard.ts";
import { Config } from "../settings/config.ts";
import { MAX_PORT, SettingError } from "../settings/kinds.ts";
import { MERZDB_VERSION } from "../version.ts";
import { DAEMON_FLAG, receiveCommandLine, reportToParent, startDaemon } from "./daemon.ts";
import { help } from "./help.ts";
import { escapeUnsafe, Log } from "./log.ts";
import { MetricsSwitch } from "./metrics-switch.ts";
import { run } from "./run.ts";
import { followOomScore, followTitle, keepPidFile, notifyReady, pinToProcessors } from "./supervision.ts";
import { httpUrlOf, urlsOf } from "./urls.ts";
import { collectGarbage, favourMainThread, limitYoungGeneration, startCollection, tuneV8 } from "./v8-tuning.ts";

/** The first line of the log. */
function greeting(instance: Instance): string {
  const folder = instance.engine.config.get(dir);
  const data = folder ? `with its data in ${folder}` : "in memory: nothing is kept";
  return `merzdb ${MERZDB_VERSION} is at ${urlsOf(instance)
    .concat(httpUrlOf(instance) ?? [])
    .join(" and ")}, ${data}`;
}

/** With `during`, the server lives as long as that does, and leaves the signals to it. */
export type Serve = (
  commandLine: CommandLine,
  log: Log,
  during?: (instance: Instance) => Promise<void>,
) => Promise<void>;

async function serve(keepCode: () => void, ...[commandLine, log, during]: Parameters<Serve>): Promise<void> {
  favourMainThread();
  const host = { ...nodeHost, log: log.write, collectGarbage, startCollection };
  const instance = new Instance(catalog, commandLine.directives, host);
  const { engine, network } = instance;
  engine.config.filePath = commandLine.filePath;
  engine.service(Ownership).ownsProcess = true;
  new HeapGuard(engine, measureHeap);
  new ResidentGuard(engine, process.memoryUsage.rss);
  limitYoungGeneration(engine);
  log.follow(engine);
  followTitle(engine, commandLine);
  followOomScore(engine);
  for (const [signal, options] of Object.entries(during ? {} : optionsBySignal)) {
    process.on(signal, () => shutDown(engine, engine.config.get(options)));
  }
  // As in Redis, a closed terminal does not end the server. Windows ends it seconds later whatever it does, and has
  // no SIGTERM: there, that and Ctrl-Break stand for it.
  const terminate = (): unknown => process.platform === "win32" && !during && process.emit("SIGTERM");
  process.on("SIGHUP", terminate).on("SIGBREAK", terminate);
  const metrics = new MetricsSwitch(engine);
  try {
    await network.listenAsConfigured();
    if (!network.isListening) throw new SettingError("the settings give nowhere to listen");
    log.begin(greeting(instance));
    await metrics.start();
    keepCode();
    tuneV8();
    await instance.open();
    // Only now is it sure that no other server has this port or folder, and with them this file.
    keepPidFile(engine);
    pinToProcessors(engine);
    log.write("notice", "Ready to accept connections");
    notifyReady(engine);
    reportToParent({});
    await (during?.(instance) ?? instance.closed);
  } finally {
    await metrics.stop();
    await instance.close();
  }
  log.write("notice", "Stopped");
}

async function start(argv: string[], keepCode: () => void): Promise<void> {
  const isDaemon = argv[0] === DAEMON_FLAG;
  const commandLine = isDaemon ? await receiveCommandLine() : readCommandLine(argv);
  const config = new Config(catalog.settingsByName);
  config.load(commandLine.directives);
  if (config.get(daemonize) && !isDaemon && !supervisorOf(config)) return startDaemon(commandLine);
  const log = new Log(config);
  try {
    await serve(keepCode, commandLine, log);
  } catch (error) {
    log.begin();
    if (config.get(logFile)) log.write("warning", messageOf(error));
    throw error;
  }
}

function messageOf(error: unknown): string {
  const { code, port } = error as { code?: string; port?: number };
  const message = error instanceof Error ? error.message : String(error);
  if (code === "EACCES" && port && port > 0 && process.platform === "win32") {
    return `${message}
Windows may have reserved port ${port}, as "netsh interface ipv4 show excludedportrange protocol=tcp" shows.
Take another with --port.`;
  }
  if (code !== "EADDRINUSE" || !port || port < 0) return message;
  const other = port === MAX_PORT ? port - 1 : port + 1;
  return `${message}
Another program has port ${port}. If it is a Redis or a merzdb, "merzdb cli -p ${port}" talks to it.
Stop it, or take another port, as with --port ${other}.`;
}

export async function main(argv: string[], keepCode: () => void): Promise<number> {
  try {
    if (argv[0] === "run") return await run(argv.slice(1), serve.bind(undefined, keepCode));
    if (["help", "--help", "-h"].includes(argv[0])) console.log(help(argv[1]));
    else await start(argv, keepCode);
    return 0;
  } catch (error) {
    console.error(`merzdb: ${messageOf(error).split("\n").map(escapeUnsafe).join("\n")}`);
    reportToParent({ error: messageOf(error) });
    return 1;
  }
}
