import { dirname, join } from "node:path";
import type { FileSystem } from "../../engine/file-system.ts";
import { readingFile } from "../../rdb/damage.ts";
import { readText, replaceFile, TEMPORARY_PREFIX, withFile } from "../disk/files.ts";
import { type AofFile, EMPTY_MANIFEST, filesOf, formatManifest, type Manifest, parseManifest } from "./manifest.ts";

const SUFFIXES = { base: "base.rdb", increment: "incr.aof" } as const;
const NUMBERED = /^\.(\d{1,15})\.(base\.rdb|base\.aof|incr\.aof)$/;

/**
 * The folder of the AOF's files. The AOF exists exactly when its manifest does, so replacing or removing the manifest
 * is what commits every change here.
 */
export class AofDirectory {
  /** What the manifest on the disk lists. */
  manifest = EMPTY_MANIFEST;
  readonly manifestPath: string;
  /** Exists while the folder may hold files and no manifest for a good reason. */
  private readonly markerPath: string;

  constructor(
    readonly fs: FileSystem,
    readonly path: string,
    private readonly baseName: string,
  ) {
    this.manifestPath = join(path, `${baseName}.manifest`);
    this.markerPath = join(path, `${baseName}.unlisted`);
  }

  get exists(): boolean {
    return this.manifest !== EMPTY_MANIFEST;
  }

  pathOf(file: AofFile): string {
    return join(this.path, file.name);
  }

  async readManifest(): Promise<void> {
    const { fs, manifestPath } = this;
    if (await fs.status(manifestPath)) {
      this.manifest = await readingFile(manifestPath, async () => parseManifest(await readText(fs, manifestPath)));
      return;
    }
    if (await fs.status(this.markerPath)) return;
    const names = await fs.list(this.path);
    const orphan = names.find((name) => this.numberOf(name));
    if (orphan === undefined) return;
    throw new Error(`${join(this.path, orphan)} belongs to an AOF, but ${manifestPath} is missing`);
  }

  /** Makes the folder ready to take files. */
  async prepare(): Promise<void> {
    if (this.exists) return;
    await this.fs.makeFolder(this.path);
    await this.fs.syncFolder(dirname(this.path));
    await this.mark();
  }

  /** A name that is not in use. */
  async nextFile(kind: keyof typeof SUFFIXES): Promise<AofFile> {
    const listed = kind === "base" ? this.manifest.base : this.manifest.increments.at(-1);
    let sequence = (listed?.sequence ?? 0) + 1;
    for (const name of await this.fs.list(this.path)) {
      const found = this.numberOf(name);
      if (found?.[2] === SUFFIXES[kind]) sequence = Math.max(sequence, Number(found[1]) + 1);
    }
    return { name: `${this.baseName}.${sequence}.${SUFFIXES[kind]}`, sequence };
  }

  /** The contents of the files must have been synced. */
  async writeManifest(manifest: Manifest): Promise<void> {
    await this.fs.syncFolder(this.path);
    await replaceFile(this.fs, this.manifestPath, (file) => file.write(Buffer.from(formatManifest(manifest)), 0));
    this.manifest = manifest;
  }

  /** Removes the AOF, because a snapshot elsewhere is newer. */
  async retire(): Promise<void> {
    // A manifest can be on the disk unknown to us, if the sync after its rename failed.
    if (!(await this.fs.status(this.manifestPath))) return;
    const former = this.manifest;
    await this.mark();
    await this.fs.remove(this.manifestPath);
    this.manifest = EMPTY_MANIFEST;
    await this.fs.syncFolder(this.path);
    await this.sweep(former);
  }

  /** Removes the files that the manifest does not list: those of `former`, and any that a crash left. */
  async sweep(former: Manifest): Promise<void> {
    const namesOf = (manifest: Manifest): Set<string> => new Set(filesOf(manifest).map((file) => file.name));
    const [listed, formerlyListed] = [namesOf(this.manifest), namesOf(former)];
    for (const name of await this.fs.list(this.path)) {
      const isOurs = this.numberOf(name) || name.startsWith(`${TEMPORARY_PREFIX}${this.baseName}.`);
      if (!listed.has(name) && (isOurs || formerlyListed.has(name))) await this.fs.remove(join(this.path, name));
    }
    if (!this.exists) await this.fs.syncFolder(this.path);
    await this.fs.remove(this.markerPath);
  }

  private async mark(): Promise<void> {
    await withFile(this.fs, this.markerPath, "create", async () => {});
    await this.fs.syncFolder(this.path);
  }

  private numberOf(name: string): RegExpExecArray | null {
    return name.startsWith(this.baseName) ? NUMBERED.exec(name.slice(this.baseName.length)) : null;
  }
}
