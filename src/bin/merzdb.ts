import { MERZDB_VERSION, REDIS_VERSION } from "../version.ts";

interface Program {
  main(argv: string[]): Promise<number>;
}

/** Each program is a bundle of its own, so that the tools add nothing to the server's start. */
function load(name: string): Program {
  return require(`${__dirname}/${name}.cjs`);
}

async function run(argv: string[]): Promise<number> {
  const [first, ...rest] = argv;
  if (first === "cli" || first === "console" || first === "cluster") return load(first).main(rest);
  if (first !== "--version" && first !== "-v") return load("server").main(argv);
  console.log(`merzdb ${MERZDB_VERSION} (compatible with Redis ${REDIS_VERSION})`);
  return 0;
}

void run(process.argv.slice(2)).then((status) => {
  process.exitCode = status;
});
