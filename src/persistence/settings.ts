import { resolve } from "node:path";
import { integer, type Kind, memorySize, oneOf, SettingError, yesNo } from "../settings/kinds.ts";
import { type Setting, setting } from "../settings/setting.ts";
import { isFileName } from "./aof/manifest.ts";
import type { RestoreSource } from "./load/restore.ts";

export interface SaveRule {
  readonly seconds: number;
  readonly changes: number;
}

const saveRules: Kind<readonly SaveRule[]> = {
  parse(text) {
    // Compose files and service units pass the quotes of `--save ""` on as text.
    const words = text.split(" ").filter((word) => !["", '""', "''"].includes(word));
    if (words.length % 2 !== 0 || !words.every((word, at) => (at % 2 ? /^\d{1,15}$/ : /^[1-9]\d{0,14}$/).test(word))) {
      throw new SettingError("Invalid save parameters");
    }
    return words.flatMap((word, at) => (at % 2 ? [{ seconds: Number(words[at - 1]), changes: Number(word) }] : []));
  },
  format: (rules) => rules.map(({ seconds, changes }) => `${seconds} ${changes}`).join(" "),
  takesWords: true,
  merge: (earlier, later) => (later.length === 0 ? later : [...earlier, ...later]),
};

const fileName: Kind<string> = {
  parse(text) {
    if (!isFileName(text)) throw new SettingError("must be a file's name, not a path");
    return text;
  },
  format: (name) => name,
};

const folderPath: Kind<string> = { parse: (text) => text && resolve(text), format: (path) => path };

const preload: Kind<RestoreSource | undefined> = {
  parse(text) {
    const [, type, path] = /^(aof|rdb):(.+)$/s.exec(text) ?? [];
    if (type === "aof" || type === "rdb") return { type, path: resolve(path) };
    if (text !== "") throw new SettingError("must be aof:<path> or rdb:<path>");
    return undefined;
  },
  format: (source) => (source ? `${source.type}:${source.path}` : ""),
};

export const dir = setting({
  name: "dir",
  summary: "The folder that holds the data. It is made if missing. An empty name keeps everything in memory.",
  kind: folderPath,
  default: ".",
  isFixed: true,
});

export const dbFilename = setting({
  name: "dbfilename",
  summary: "The snapshot's file, inside dir.",
  kind: fileName,
  default: "dump.rdb",
  isProtected: true,
});

export const save = setting({
  name: "save",
  summary: "Pairs of seconds and changes. A snapshot is saved when both have passed since the last, and at shutdown.",
  kind: saveRules,
  default: "3600 1 300 100 60 10000",
});

export const stopWritesOnBgsaveError = setting({
  name: "stop-writes-on-bgsave-error",
  summary: "Refuses writes while there are save rules and the last snapshot failed.",
  kind: yesNo,
  default: "yes",
});

export const rdbCompression = setting({
  name: "rdbcompression",
  summary: "Compresses strings in snapshots.",
  kind: yesNo,
  default: "yes",
});

export const appendOnly = setting({
  name: "appendonly",
  summary: 'Adds every write to the AOF before its reply is sent. A server with `save ""` and no AOF starts with `no`.',
  kind: yesNo,
  default: "yes",
});

export const appendFsync = setting({
  name: "appendfsync",
  summary: "When the AOF is forced to the disk: before each reply, once a second, or when the system chooses.",
  kind: oneOf("always", "everysec", "no"),
  default: "everysec",
});

export const noAppendFsyncOnRewrite = setting({
  name: "no-appendfsync-on-rewrite",
  summary: "Does not force the AOF to the disk while a snapshot is being written.",
  kind: yesNo,
  default: "no",
});

export const appendFilename = setting({
  name: "appendfilename",
  summary: "What the names of the AOF's files start with.",
  kind: fileName,
  default: "appendonly.aof",
  isFixed: true,
});

export const appendDirname = setting({
  name: "appenddirname",
  summary: "The AOF's folder, inside dir.",
  kind: fileName,
  default: "appendonlydir",
  isFixed: true,
});

export const autoRewritePercentage = setting({
  name: "auto-aof-rewrite-percentage",
  summary: "Rewrites the AOF when it has grown by this much since the last rewrite. 0 never does.",
  kind: integer(),
  default: "100",
});

export const autoRewriteMinSize = setting({
  name: "auto-aof-rewrite-min-size",
  summary: "A smaller AOF is not rewritten automatically.",
  kind: memorySize(),
  default: "64mb",
});

export const aofLoadTruncated = setting({
  name: "aof-load-truncated",
  summary: "Starts from an AOF whose end is torn, keeping the cut bytes beside it.",
  kind: yesNo,
  default: "yes",
});

export const aofTimestampEnabled = setting({
  name: "aof-timestamp-enabled",
  summary: "Notes each second in the AOF, for redis-check-aof --truncate-to-timestamp.",
  kind: yesNo,
  default: "no",
});

export const aofLoadCorruptTailMaxSize = setting({
  name: "aof-load-corrupt-tail-max-size",
  summary: "Starts from an AOF whose damage is within this many bytes of its end, keeping the cut bytes beside it.",
  kind: memorySize(),
  default: "0",
});

export const aofDisableAutoGc = setting({
  name: "aof-disable-auto-gc",
  summary: "Keeps the files that a rewrite of the AOF replaces.",
  kind: yesNo,
  default: "no",
  isHidden: true,
});

export const preloadFile = setting({
  name: "preload-file",
  summary: "`rdb:<file>` or `aof:<manifest>` to start from, in place of the folder's data, which is set aside.",
  kind: preload,
  default: "",
  isFixed: true,
});

export const backupDirname = setting({
  name: "backupdirname",
  summary: "The folder for the files of BACKUP START, inside dir.",
  kind: fileName,
  default: "backupdir",
  isFixed: true,
});

export const backupSealedTtl = setting({
  name: "backup-sealed-ttl",
  summary: "Removes a sealed backup after this many seconds. 0 leaves it for BACKUP CLEANUP.",
  kind: integer(),
  default: "0",
});

export const aofUseRdbPreamble = setting({
  name: "aof-use-rdb-preamble",
  summary: "A rewritten AOF starts with an RDB file. With `no` it starts with commands, which load more slowly.",
  kind: yesNo,
  default: "yes",
});

export const rdbChecksum = setting({
  name: "rdbchecksum",
  summary: "Writes a checksum at the end of each RDB file, and checks it when loading.",
  kind: yesNo,
  default: "yes",
  isFixed: true,
});

export const rdbVersionCheck = setting({
  name: "rdb-version-check",
  summary: "`relaxed` tries RDB files and payloads of unknown versions, and refuses them only for an unknown record.",
  kind: oneOf("strict", "relaxed"),
  default: "strict",
});

export const persistenceSettings: Setting[] = [
  dir,
  dbFilename,
  save,
  stopWritesOnBgsaveError,
  rdbCompression,
  appendOnly,
  appendFsync,
  noAppendFsyncOnRewrite,
  appendFilename,
  appendDirname,
  autoRewritePercentage,
  autoRewriteMinSize,
  aofLoadTruncated,
  aofTimestampEnabled,
  aofLoadCorruptTailMaxSize,
  aofDisableAutoGc,
  preloadFile,
  backupDirname,
  backupSealedTtl,
  aofUseRdbPreamble,
  rdbChecksum,
  rdbVersionCheck,
];
