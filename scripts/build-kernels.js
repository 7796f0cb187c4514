// Compiles each folder's kernels from AssemblyScript into a module that holds them as WebAssembly. The module lies in src,
// so that tests and every bundle find it. The compiler takes seconds to load, so it runs only after a change.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const COMMON_OPTIONS = "-O3 --noAssert --runtime stub --initialMemory 1";
const KERNELS = [
  {
    folder: "src/modules/vectors",
    shared: "kernel.ts",
    options: "--enable simd,threads --importMemory --noExportMemory --sharedMemory --maximumMemory 32768",
  },
  { folder: "src/memory/simd", shared: "layout.ts", options: "--enable simd --maximumMemory 1" },
];

async function compile({ folder, shared, options }) {
  const [entry, output] = [`${folder}/assembly/kernels.ts`, `${folder}/compiled-kernels.js`];
  const hash = createHash("sha256");
  for (const input of [entry, `${folder}/${shared}`, "scripts/build-kernels.js"]) hash.update(readFileSync(input));
  const stamp = `// Written by scripts/build-kernels.js from sources with the hash ${hash.digest("hex")}.\n`;
  if (existsSync(output) && readFileSync(output, "utf8").startsWith(stamp)) return;

  const { main } = await import("assemblyscript/asc");
  const writeFile = (_name, binary) =>
    writeFileSync(output, `${stamp}export const COMPILED_KERNELS = "${Buffer.from(binary).toString("base64")}";\n`);
  const flags = `${COMMON_OPTIONS} ${options}`.split(" ");
  const { error, stderr } = await main([entry, "--outFile", "kernels.wasm", ...flags], { writeFile });
  if (error) throw new Error(`${entry} does not compile:\n${stderr}`);
}

export async function buildKernels() {
  for (const kernels of KERNELS) await compile(kernels);
}
