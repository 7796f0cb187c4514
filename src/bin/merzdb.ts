import { join } from "node:path";
import { MERZDB_VERSION, REDIS_VERSION } from "../version.ts";
import { loadCached } from "./code-cache.ts";

interface Program {
  main(argv: string[], keepCode?: () => void): Promise<number>;
}

const TOOLS = ["cli", "console", "cluster", "backup", "restore"];

/** Each program is a bundle of its own, so that the tools add nothing to the server's start. */
function load(name: string): Program {
  return require(`${__dirname}/${name}.cjs`);
}

async function run(argv: string[]): Promise<number> {
  const [first, ...rest] = argv;
  if (TOOLS.includes(first)) return load(first).main(rest);
  if (first === "help" && [...TOOLS, "run"].includes(rest[0])) return run([rest[0], "--help"]);
  if (first !== "--version" && first !== "-v") {
    const keepCode = loadCached(join(__dirname, "parts", "engine.cjs"));
    return load("server").main(argv, keepCode);
  }
  // Tools take Redis's version from this line, by its form or as its first number.
  console.log(`Redis server v=${REDIS_VERSION} sha=00000000:0 malloc=merzdb bits=64 build=0 merzdb=${MERZDB_VERSION}`);
  return 0;
}

void run(process.argv.slice(2)).then((status) => {
  process.exitCode = status;
});
