// Preloaded into the server by --profile. SIGUSR2 starts a CPU profile, and the next one writes it.
const { renameSync, writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");

const path = process.env.BENCH_PROFILE_PATH;
const session = new Session();
let isProfiling = false;

session.connect();
session.post("Profiler.enable");
process.on("SIGUSR2", () => {
  isProfiling = !isProfiling;
  session.post(isProfiling ? "Profiler.start" : "Profiler.stop", (error, result) => {
    if (error) throw error;
    writeFileSync(`${path}.part`, JSON.stringify(result.profile ?? {}));
    renameSync(`${path}.part`, path);
  });
});
