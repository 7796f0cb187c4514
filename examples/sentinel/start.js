// A primary, two replicas and three Sentinels on this machine. It needs redis-sentinel on the PATH.
//
//   node start.js [folder] [six ports]    by default ./sentinel-group, 7001 to 7003 and 27001 to 27003
//
// Ctrl-C stops them all. The folder keeps their data, logs and roles for the next start.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";

const [folder = "sentinel-group", ...given] = process.argv.slice(2);
const ports = given.length > 0 ? given.map(Number) : [7001, 7002, 7003, 27001, 27002, 27003];
if (new Set(ports).size !== 6 || !ports.every((port) => Number.isInteger(port) && port > 0 && port < 65536)) {
  console.error("Give six different ports: three for the servers, and three for the Sentinels.");
  process.exit(2);
}
const merzdb = join(dirname(createRequire(import.meta.url).resolve("merzdb")), "merzdb.cjs");
const children = [];

function stopAll() {
  for (const child of children) child.kill();
}

/** Both programs write their roles back into their config files, so a file that exists is left alone. */
function start(name, [program, ...args], port, lines) {
  const cwd = resolve(folder, String(port));
  const config = join(cwd, "redis.conf");
  mkdirSync(cwd, { recursive: true });
  if (!existsSync(config))
    writeFileSync(config, [`port ${port}`, "bind 127.0.0.1", "logfile log", ...lines, ""].join("\n"));
  const child = spawn(program, [...args, config], { cwd, stdio: "inherit" });
  children.push(child);
  child.on("spawn", () => console.log(`${name} on port ${port} is process ${child.pid}`));
  child.on("exit", () => console.log(`${name} on port ${port} has ended`));
  child.on("error", (error) => {
    console.error(`Cannot start ${program}: ${error.message}`);
    process.exitCode = 1;
    stopAll();
  });
}

for (const port of ports.slice(0, 3)) {
  start("merzdb", [process.execPath, merzdb], port, port === ports[0] ? [] : [`replicaof 127.0.0.1 ${ports[0]}`]);
}
for (const port of ports.slice(3)) {
  start("Sentinel", ["redis-sentinel"], port, [
    `sentinel monitor main 127.0.0.1 ${ports[0]} 2`,
    "sentinel down-after-milliseconds main 2000",
    "sentinel failover-timeout main 5000",
  ]);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, stopAll);
