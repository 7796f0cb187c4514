import { appendFile, mkdir, readFile, realpath, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { TEMPORARY_PREFIX } from "./files.ts";

const HEADING = "# merzdb's data";

const escapePattern = (name: string): string => name.replace(/[\\*?[ ]/g, "\\$&");
const readIfAny = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");

/**
 * Keeps `git add -A` from staging these files of a data folder. A folder that merzdb made gets a .gitignore. Any other
 * may be the project itself, whose .gitignore is the user's, so the repository's private list is used.
 */
export async function hideFromGit(folder: string, names: readonly string[], isNewFolder: boolean): Promise<void> {
  const ignoreFile = join(folder, ".gitignore");
  if (isNewFolder) await writeFile(ignoreFile, `${HEADING}\n/.gitignore\n`, { flag: "wx", mode: 0o600 });
  const isOurs = (await readIfAny(ignoreFile)).startsWith(HEADING);
  const list = isOurs ? { path: ignoreFile, prefix: "" } : await findExcludeList(await realpath(folder));
  if (!list) return;
  const text = await readIfAny(list.path);
  const lines = text.split(/\r?\n/);
  const patterns = names.map(escapePattern).flatMap((name) => [name, `${name}.replaced-*`, TEMPORARY_PREFIX + name]);
  const missing = [HEADING, ...patterns.map((each) => `${list.prefix}/${each}`)].filter(
    (line) => !lines.includes(line),
  );
  if (missing.length === 0) return;
  await mkdir(dirname(list.path), { recursive: true });
  await appendFile(list.path, `${lines.at(-1) ? "\n" : ""}${missing.join("\n")}\n`);
}

/** The list of the repository that holds `folder`, and the folder's path as its patterns spell it. */
async function findExcludeList(folder: string): Promise<{ path: string; prefix: string } | undefined> {
  for (let root = folder; ; root = dirname(root)) {
    const gitFolder = await gitFolderOf(root);
    const steps = relative(root, folder).split(sep).filter(Boolean);
    const prefix = steps.map((step) => `/${escapePattern(step)}`).join("");
    if (gitFolder) return { path: join(gitFolder, "info", "exclude"), prefix };
    if (root === dirname(root)) return undefined;
  }
}

async function gitFolderOf(root: string): Promise<string | undefined> {
  // In a submodule or a further work tree, .git is a file that names the real one.
  const named = /^gitdir: (.*)/.exec(await readIfAny(join(root, ".git")))?.[1];
  const path = resolve(root, named ?? ".git");
  if (!(await stat(join(path, "HEAD")).catch(() => undefined))) return undefined;
  return resolve(path, (await readIfAny(join(path, "commondir"))).trim());
}
