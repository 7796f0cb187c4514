// Compiles the vector kernels from AssemblyScript into a module that holds them as WebAssembly. The module lies in src,
// so that tests and every bundle find it. The compiler takes seconds to load, so it runs only after a change.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const FOLDER = "src/modules/vectors";
const ENTRY = `${FOLDER}/assembly/kernels.ts`;
const OUTPUT = `${FOLDER}/compiled-kernels.js`;
const INPUTS = [ENTRY, `${FOLDER}/kernel.ts`, "scripts/build-kernels.js"];
const OPTIONS = [
  ["-O3", "--noAssert", "--runtime", "stub", "--enable", "simd,threads"],
  ["--importMemory", "--noExportMemory", "--sharedMemory", "--initialMemory", "1", "--maximumMemory", "32768"],
].flat();

export async function buildKernels() {
  const hash = createHash("sha256");
  for (const input of INPUTS) hash.update(readFileSync(input));
  const stamp = `// Written by scripts/build-kernels.js from sources with the hash ${hash.digest("hex")}.\n`;
  if (existsSync(OUTPUT) && readFileSync(OUTPUT, "utf8").startsWith(stamp)) return;

  const { main } = await import("assemblyscript/asc");
  const writeFile = (_name, binary) =>
    writeFileSync(OUTPUT, `${stamp}export const COMPILED_KERNELS = "${Buffer.from(binary).toString("base64")}";\n`);
  const { error, stderr } = await main([ENTRY, "--outFile", "kernels.wasm", ...OPTIONS], { writeFile });
  if (error) throw new Error(`the vector kernels do not compile:\n${stderr}`);
}
