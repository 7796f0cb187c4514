import { catalog } from "../features.ts";
import { SettingError } from "../settings/kinds.ts";

const USAGE = `Usage: merzdb [file.conf] [--setting value ...]   run a server
       merzdb run -- COMMAND                      run COMMAND with a throwaway server
       merzdb cli [options] [command]             a command line
       merzdb console [options]                   a web console
       merzdb cluster [options]                   a cluster on this machine
       merzdb backup FILE [options]               copy a running server's data
       merzdb restore [FILE] [options]            put a backup back, or go back in time

  --port PORT              The TCP port (6379)
  --dir FOLDER             Where the data is kept (the current folder)
  --memory                 Keep nothing on disk
  --requirepass PASSWORD   Ask clients for a password
  --bind ADDRESS ...       Where to listen (127.0.0.1 and ::1)
  --maxmemory SIZE         A limit on memory, such as 500mb (none)
  -                        Read more of the config from standard input
  --version                Print the version

  merzdb help settings     Every setting, under its name in redis.conf
  merzdb help WORD         A tool's options, or the settings with WORD in their names`;

/** `topic` is "settings", or a part of a setting's name. */
export function help(topic?: string): string {
  if (topic === undefined) return USAGE;
  const part = topic === "settings" ? "" : topic.replace(/^--/, "").toLowerCase();
  const matches = catalog.settings
    .filter(({ name, aliases = [], isInert }) => (part ? [name, ...aliases].join().includes(part) : !isInert))
    .sort((a, b) => a.name.localeCompare(b.name));
  if (matches.length === 0) throw new SettingError(`no tool or setting is named like '${topic}'. See merzdb help`);
  return matches.map((each) => `--${each.name} ${each.default || '""'}\n    ${each.summary}`).join("\n");
}
