import { readdirSync } from "node:fs";

/** The files of a folder that have the extension, by name without it, in order. */
export function filesIn(folder: URL, extension: string): Map<string, URL> {
  const names = readdirSync(folder).filter((name) => name.endsWith(extension));
  return new Map(names.sort().map((name) => [name.slice(0, -extension.length), new URL(name, folder)]));
}

/** The default export of each module in a folder, or of the named ones. An unknown name is an error. */
export async function modulesIn<T>(folder: URL, names?: readonly string[]): Promise<Map<string, T>> {
  const files = filesIn(folder, ".ts");
  const modules = new Map<string, T>();
  for (const name of names ?? files.keys()) {
    const file = files.get(name);
    if (!file) throw new Error(`"${name}" is not one of: ${[...files.keys()].join(", ")}`);
    modules.set(name, (await import(file.href)).default);
  }
  return modules;
}
