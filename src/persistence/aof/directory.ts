import { dirname, join } from "node:path";
import type { FileSystem } from "../../engine/file-system.ts";
import { readingFile } from "../../rdb/damage.ts";
import { readText, replacedPathOf, replaceFile, setAside, TEMPORARY_PREFIX, withFile } from "../disk/files.ts";
import {
  type AofFile,
  EMPTY_MANIFEST,
  filesOf,
  formatManifest,
  type KnownRdbs,
  type Manifest,
  parseManifest,
} from "./manifest.ts";

export type FileKind = "base.rdb" | "base.aof" | "incr.aof";

export const MANIFEST_SUFFIX = ".manifest";
const NUMBERED = /^\.(\d{1,15})\.(base|incr)\.(?:rdb|aof)$/;

interface NumberedFile extends AofFile {
  readonly isBase: boolean;
}

const namesOf = (manifest: Manifest): Set<string> =>
  new Set([...filesOf(manifest), ...manifest.history].map((file) => file.name));

/**
 * The files of one AOF, in a directory that others may share. The AOF exists exactly when its manifest does, so
 * replacing or removing the manifest is what commits every change here.
 */
export class AofDirectory {
  /** The files that this server has loaded or written. */
  manifest = EMPTY_MANIFEST;
  readonly manifestPath: string;
  /** Exists while files that the manifest does not list are the leftovers of a rewrite, and so may be removed. */
  private readonly markerPath: string;

  /** @param rdbs What each manifest that is written says of RDB files. */
  constructor(
    readonly fs: FileSystem,
    readonly path: string,
    readonly name: string,
    private readonly warn: (message: string) => void,
    private readonly rdbs: KnownRdbs = new Map(),
  ) {
    this.manifestPath = join(path, `${name}${MANIFEST_SUFFIX}`);
    this.markerPath = join(path, `${name}.unlisted`);
  }

  get isInUse(): boolean {
    return this.manifest !== EMPTY_MANIFEST;
  }

  pathOf(file: AofFile): string {
    return join(this.path, file.name);
  }

  async hasManifest(): Promise<boolean> {
    return (await this.fs.status(this.manifestPath)) !== undefined;
  }

  readManifest(): Promise<{ manifest: Manifest; rdbs: KnownRdbs }> {
    return readingFile(this.manifestPath, async () => parseManifest(await readText(this.fs, this.manifestPath)));
  }

  /** The files to load: those that the manifest lists, and any later ones whose lines it has lost. */
  async findFiles(): Promise<Manifest> {
    const manifest = (await this.hasManifest()) ? (await this.readManifest()).manifest : EMPTY_MANIFEST;
    if (await this.fs.status(this.markerPath)) return manifest;
    const unlisted = await this.unlistedFiles(manifest);
    const orphan = manifest === EMPTY_MANIFEST ? unlisted[0] : unlisted.find(({ isBase }) => isBase && !manifest.base);
    if (orphan) {
      const fault = manifest === EMPTY_MANIFEST ? "is missing" : "does not list it";
      throw new Error(`${this.pathOf(orphan)} belongs to an AOF, but ${this.manifestPath} ${fault}`);
    }
    // The writes after a newer base do not follow from the listed one.
    const begun = [...unlisted, ...(await this.numberedFiles(TEMPORARY_PREFIX))];
    if (begun.some(({ isBase, sequence }) => isBase && sequence > (manifest.base?.sequence ?? 0))) return manifest;
    const last = manifest.increments.at(-1)?.sequence ?? 0;
    const lost = unlisted.filter(({ isBase, sequence }) => !isBase && sequence > last);
    for (const file of lost) this.warn(`${this.manifestPath} has lost its line for ${file.name}, which is loaded too`);
    return lost.length === 0 ? manifest : { ...manifest, increments: [...manifest.increments, ...lost] };
  }

  /** Makes the directory ready to take files. */
  async prepare(): Promise<void> {
    if (this.isInUse) return;
    await this.fs.makeFolder(this.path);
    await this.fs.syncFolder(dirname(this.path));
  }

  /** Comes before a file with contents is made or becomes unlisted. `sweep` ends it. */
  async allowLeftovers(): Promise<void> {
    await withFile(this.fs, this.markerPath, "create", async () => {});
    await this.fs.syncFolder(this.path);
  }

  /** A name that is not in use. */
  async nextFile(kind: FileKind): Promise<AofFile> {
    const wantsBase = kind !== "incr.aof";
    const listed = wantsBase ? this.manifest.base : this.manifest.increments.at(-1);
    const found = (await this.numberedFiles()).findLast(({ isBase }) => isBase === wantsBase);
    const sequence = Math.max(listed?.sequence ?? 0, found?.sequence ?? 0) + 1;
    return { name: `${this.name}.${sequence}.${kind}`, sequence };
  }

  /** The contents of the files must have been synced. */
  async writeManifest(manifest: Manifest): Promise<void> {
    const bytes = Buffer.from(formatManifest(manifest, this.rdbs));
    await this.fs.syncFolder(this.path);
    await replaceFile(this.fs, this.manifestPath, (file) => file.write(bytes, 0));
    this.manifest = manifest;
  }

  /** Writes the manifest again, if the one on the disk is out of date. */
  async updateManifest(): Promise<void> {
    if (!this.isInUse) return;
    const { manifest, rdbs } = await this.readManifest().catch(() => ({ manifest: EMPTY_MANIFEST, rdbs: undefined }));
    if (formatManifest(manifest, rdbs) !== formatManifest(this.manifest, this.rdbs)) {
      await this.writeManifest(this.manifest);
    }
  }

  /** Removes the AOF that is in use, because an RDB file is newer. */
  async remove(): Promise<void> {
    const former = this.manifest;
    await this.allowLeftovers();
    await this.fs.remove(this.manifestPath);
    this.manifest = EMPTY_MANIFEST;
    await this.fs.syncFolder(this.path);
    await this.sweep(former);
  }

  /** Moves an AOF that is not in use to a directory of its own, and returns that. */
  async setAside(): Promise<string> {
    const { fs, path } = this;
    const { manifest } = await this.readManifest().catch(() => ({ manifest: EMPTY_MANIFEST }));
    const names = new Set([...namesOf(manifest), ...(await this.numberedFiles()).map((file) => file.name)]);
    const keptPath = await replacedPathOf(fs, path);
    await fs.makeFolder(keptPath);
    await fs.syncFolder(dirname(path));
    // The manifest goes last, so that after a crash the rest is still seen to be an AOF.
    for (const group of [names, new Set([`${this.name}${MANIFEST_SUFFIX}`])]) {
      for (const name of await fs.list(path))
        if (group.has(name)) await fs.rename(join(path, name), join(keptPath, name));
      await fs.syncFolder(keptPath);
      await fs.syncFolder(path);
    }
    return keptPath;
  }

  /**
   * Removes the files that the manifest does not list: those of `former`, and any that a crash left. One that cannot
   * be accounted for is kept under another name. What cannot be removed now waits for the next sweep.
   */
  async sweep(former = EMPTY_MANIFEST): Promise<void> {
    const { fs, path } = this;
    try {
      if (!(await fs.status(this.markerPath))) {
        for (const file of await this.unlistedFiles(this.manifest)) {
          const keptPath = await setAside(fs, this.pathOf(file));
          this.warn(`${this.manifestPath} does not list ${file.name}, which was not loaded. It is kept as ${keptPath}`);
        }
      }
      const listed = namesOf(this.manifest);
      const found = [...(await this.numberedFiles()), ...(await this.numberedFiles(TEMPORARY_PREFIX))];
      const unwanted = [...new Set([...namesOf(former), ...found.map((file) => file.name)])];
      for (const name of unwanted) if (!listed.has(name)) await fs.remove(join(path, name));
      await fs.syncFolder(path);
      await fs.remove(this.markerPath);
    } catch (error) {
      this.warn(`Cannot remove the old files of the AOF: ${(error as Error).message}`);
    }
  }

  /** Those that have contents. */
  private async unlistedFiles(manifest: Manifest): Promise<NumberedFile[]> {
    const listed = namesOf(manifest);
    const files = (await this.numberedFiles()).filter((file) => !listed.has(file.name));
    const statuses = await Promise.all(files.map((file) => this.fs.status(this.pathOf(file))));
    return files.filter((_, index) => statuses[index]?.sizeBytes);
  }

  /** The files that are named like ours after `prefix`, in the order of their numbers. */
  private async numberedFiles(prefix = ""): Promise<NumberedFile[]> {
    const start = prefix + this.name;
    const files = (await this.fs.list(this.path)).flatMap((name) => {
      const match = name.startsWith(start) && NUMBERED.exec(name.slice(start.length));
      return match ? [{ name, sequence: Number(match[1]), isBase: match[2] === "base" }] : [];
    });
    return files.sort((a, b) => a.sequence - b.sequence);
  }
}
