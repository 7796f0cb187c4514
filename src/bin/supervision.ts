import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import type { Engine } from "../engine/engine.ts";
import { COMMAND_LINE, type CommandLine } from "../server/command-line.ts";
import {
  oomScoreAdj,
  oomScoreValues,
  pathOf,
  pidFile,
  procTitleTemplate,
  serverCpuList,
  setProcTitle,
  supervised,
  supervisorOf,
} from "../server/program.ts";
import type { Config } from "../settings/config.ts";

const TITLE = "merzdb";

function titleFrom(config: Config, template: string): string {
  const text = (name: string): string => {
    const setting = config.byName.get(name);
    return setting ? config.text(setting) : "";
  };
  const port = Number(text("port")) || Number(text("tls-port"));
  const variables: Record<string, string | undefined> = {
    title: TITLE,
    "listen-addr": port ? `${text("bind").split(" ")[0] || "*"}:${port}` : `unixsocket:${text("unixsocket")}`,
    "server-mode": text("cluster-enabled") === "yes" ? "[cluster]" : "",
    "config-file": config.filePath ?? "-",
  };
  return template.replace(/\{([^}]*)\}/g, (_, name: string) => variables[name] ?? text(name)).trim();
}

/** A command line with a password in it is hidden whatever `set-proc-title` says. */
export function followTitle({ config }: Engine, { directives }: CommandLine): void {
  if (config.get(setProcTitle)) {
    config.watch(procTitleTemplate, (template) => {
      process.title = titleFrom(config, template);
    });
  } else if (
    directives.some(({ name, source }) => source === COMMAND_LINE && config.byName.get(name.toLowerCase())?.isSecret)
  ) {
    process.title = TITLE;
  }
}

/** As in Redis, a failure is only a warning: the stock config names a folder that only root can write. */
export function keepPidFile({ config, host }: Engine): void {
  const path = pathOf(config, pidFile);
  const attempt = (action: () => void): void => {
    try {
      action();
    } catch (error) {
      host.log("warning", `'pidfile': ${(error as Error).message}`);
    }
  };
  if (!path) return;
  attempt(() => {
    writeFileSync(path, `${process.pid}\n`);
    process.once("exit", () => attempt(() => rmSync(path, { force: true })));
  });
}

export function notifyReady({ config, host }: Engine): void {
  const supervisor = supervisorOf(config);
  if (supervisor === "systemd") {
    // It listens on a datagram Unix socket, which Node cannot open, so its own tool sends the message.
    execFile("systemd-notify", ["--ready", `--pid=${process.pid}`], (error) => {
      if (error) host.log("warning", `Cannot tell systemd that the server is ready: ${error.message.trim()}`);
    });
  } else if (supervisor === "upstart") {
    // Upstart takes the stop as the sign, and lets the process go on.
    process.kill(process.pid, "SIGSTOP");
  } else if (config.get(supervised) === "systemd") host.log("warning", "'supervised': NOTIFY_SOCKET is not set");
  else if (config.get(supervised) === "upstart") host.log("warning", "'supervised': UPSTART_JOB is not set");
}

/** Node has no call for this. */
export function pinToProcessors({ config, host }: Engine): void {
  const list = config.get(serverCpuList);
  if (list === "") return;
  const warn = (reason: string): void => host.log("warning", `'server-cpulist' has no effect: ${reason}`);
  if (!/^\d[\d,:-]*$/.test(list)) return warn("it is not a list of processors");
  execFile("taskset", ["-cp", list, String(process.pid)], (error) => error && warn(error.message.trim()));
}

const OOM_SCORE_PATH = "/proc/self/oom_score_adj";
const MAX_OOM_SCORE = 1000;

/** Keeps the OOM score in line with the settings and the role. */
export function followOomScore(engine: Engine): void {
  const { config, host } = engine;
  let original: number | undefined;
  let applied = "";
  const apply = (): void => {
    const mode = config.get(oomScoreAdj);
    const value = Number(config.get(oomScoreValues)[engine.role === "master" ? 0 : 1]);
    const wanted = mode === "no" ? "" : `${mode} ${value}`;
    if (wanted === applied) return;
    applied = wanted;
    try {
      original ??= Number(readFileSync(OOM_SCORE_PATH, "latin1"));
      const score = mode === "no" ? original : mode === "absolute" ? value : original + value;
      writeFileSync(OOM_SCORE_PATH, String(Math.max(-MAX_OOM_SCORE, Math.min(score, MAX_OOM_SCORE))));
    } catch (error) {
      host.log("warning", `'oom-score-adj' has no effect: ${(error as Error).message}`);
    }
  };
  config.watch(oomScoreAdj, apply);
  config.watch(oomScoreValues, apply);
  engine.hooks.tick.add(apply);
}
