import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import type { Engine } from "../engine/engine.ts";
import { COMMAND_LINE, type CommandLine } from "../server/command-line.ts";
import { isUnderSystemd, pathOf, pidFile, procTitleTemplate, setProcTitle, supervised } from "../server/program.ts";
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

/** systemd listens on a datagram Unix socket, which Node cannot open, so its own tool sends the message. */
export function notifyReady({ config, host }: Engine): void {
  if (isUnderSystemd(config)) {
    execFile("systemd-notify", ["--ready", `--pid=${process.pid}`], (error) => {
      if (error) host.log("warning", `Cannot tell systemd that the server is ready: ${error.message.trim()}`);
    });
  } else if (config.get(supervised) === "systemd") host.log("warning", "'supervised': NOTIFY_SOCKET is not set");
}
