import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd })).stdout.trim();

/** Packs the project and installs it in `scratch`/app, which also finds the libraries in `modules`. Gives that folder. */
export async function installPacked(scratch: string, modules = "node_modules"): Promise<string> {
  // A copy, since packing rebuilds dist/ and other tests are running it.
  const [source, app] = [join(scratch, "source"), join(scratch, "app")];
  for (const file of (await run(".", "git", "ls-files", "-co", "--exclude-standard")).split("\n")) {
    if (file !== "node_modules" && !file.startsWith("test/")) cpSync(file, join(source, file));
  }
  // The compiler for the kernels takes seconds to load.
  for (const kernels of ["src/modules/vectors/compiled-kernels.js", "src/memory/simd/compiled-kernels.js"])
    cpSync(kernels, join(source, kernels));
  symlinkSync(realpathSync("node_modules"), join(source, "node_modules"));
  await run(source, "npm", "pack");
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), "{}");
  const tarball = join(source, readdirSync(source).find((name) => name.endsWith(".tgz")) as string);
  const { stdout, stderr } = await promisify(execFile)("npm", ["install", "--offline", "--no-audit", tarball], {
    cwd: app,
  });
  writeFileSync(join(app, "install.log"), stdout + stderr);
  symlinkSync(realpathSync(modules), join(scratch, "node_modules"));
  return app;
}
