// Finds the files of a backup, and the place in an AOF that stands for a moment in the past.
import { basename, dirname, join } from "node:path";
import type { Engine } from "../../engine/engine.ts";
import { BASE_TIME_AUX, parseTime } from "../aof/annotations.ts";
import { AofDirectory, MANIFEST_SUFFIX } from "../aof/directory.ts";
import { type AofPart, loadAof } from "../aof/load.ts";
import { filesOf } from "../aof/manifest.ts";
import type { AofListener } from "../aof/scanner.ts";
import { readAuxFields } from "../rdb/read-file.ts";
import { StagedData } from "./staged-data.ts";

const NAME_SEARCH_BYTES = 96;

/** A time, or just before the last command of a name. */
export type PointInTime = { readonly timeMs: number } | { readonly beforeCommand: string };

/** Data to start from, in place of the folder's. */
export interface RestoreSource {
  readonly type: "rdb" | "aof";
  /** An AOF is a manifest, a directory that has one, or a single file. Without a path, it is the folder's own. */
  readonly path?: string;
  readonly until?: PointInTime;
}

/** The files, in order, of the AOF at `path`. */
export async function aofPathsAt({ host }: Engine, path: string): Promise<string[]> {
  const fs = host.fileSystem;
  const status = await fs.status(path);
  if (status?.isFolder) {
    const names = (await fs.list(path)).filter((name) => name.endsWith(MANIFEST_SUFFIX));
    if (names.length !== 1) throw new Error(`Cannot load ${path}: it has ${names.length} AOF manifests, not one`);
    path = join(path, names[0]);
  } else if (!status?.sizeBytes) throw new Error(`Cannot load ${path}: it is ${status ? "empty" : "missing"}`);
  if (!path.endsWith(MANIFEST_SUFFIX)) return [path];
  const warn = (message: string): void => host.log("warning", message);
  const aof = new AofDirectory(fs, dirname(path), basename(path, MANIFEST_SUFFIX), warn);
  return filesOf(await aof.findFiles()).map((file) => aof.pathOf(file));
}

/** Thrown to end the search, so that damage after the point does not matter. */
const FOUND = new Error("The point in time has been found");

class PointFinder implements AofListener {
  path = "";
  /** Where the AOF is to end. */
  end: AofPart | undefined;
  /** The first time that the AOF can go back to. Undefined while it has writes with no time before them. */
  earliestMs: number | undefined;
  private hasTimes = false;

  constructor(private readonly point: PointInTime) {}

  annotation(line: string, offset: number): void {
    const timeMs = parseTime(line);
    if (timeMs === undefined || !("timeMs" in this.point)) return;
    this.hasTimes = true;
    this.earliestMs ??= timeMs;
    if (timeMs <= this.point.timeMs) return;
    this.end = { path: this.path, sizeBytes: offset };
    throw FOUND;
  }

  command: AofListener["command"] = ({ bytes }, start, end, offset) => {
    if (!this.hasTimes) this.earliestMs = undefined;
    if (!("beforeCommand" in this.point)) return;
    const name = bytes.toString("latin1", start, Math.min(end, start + NAME_SEARCH_BYTES)).split("\r\n")[2];
    if (name.toLowerCase() === this.point.beforeCommand.toLowerCase())
      this.end = { path: this.path, sizeBytes: offset };
  };
}

/** As much of an AOF as was written up to `point`. Fails if the AOF does not reach back to there. */
export async function partsUntil(engine: Engine, parts: readonly AofPart[], point: PointInTime): Promise<AofPart[]> {
  const fs = engine.host.fileSystem;
  const finder = new PointFinder(point);
  const hasRdbBase = parts[0].path.endsWith(".rdb");
  if (hasRdbBase) finder.earliestMs = timeOfBase(await readAuxFields(fs, parts[0].path));
  const sink = new StagedData(engine);
  const replay = <T>(path: string, scan: (listener: AofListener) => T): T => {
    finder.path = path;
    return scan(finder);
  };
  try {
    const tolerance = { allowsTornEnd: true, maxCorruptBytes: 0 };
    await loadAof(fs, parts.slice(Number(hasRdbBase)), { sink, replay, onProgress() {} }, tolerance);
  } catch (error) {
    if (error !== FOUND) throw error;
  } finally {
    sink.discard();
  }
  checkFound(finder, point);
  const { end } = finder;
  if (!end) engine.host.log("warning", "The AOF has no write after that time, so none is undone");
  return end
    ? [
        ...parts.slice(
          0,
          parts.findIndex(({ path }) => path === end.path),
        ),
        end,
      ]
    : [...parts];
}

function timeOfBase(fields: ReadonlyMap<string, string>): number | undefined {
  return Number(fields.get(BASE_TIME_AUX)) || Number(fields.get("ctime")) * 1000 + 999 || undefined;
}

function checkFound({ end, earliestMs }: PointFinder, point: PointInTime): void {
  if ("beforeCommand" in point) {
    if (!end) throw new Error(`The AOF has no ${point.beforeCommand.toUpperCase()} since its last rewrite`);
  } else if (earliestMs === undefined) throw new Error("The AOF does not record when its writes were made");
  else if (point.timeMs < earliestMs)
    throw new Error(`The AOF goes back only to ${new Date(earliestMs).toISOString()}`);
}
