// Makes Node on Linux act as libuv's src/win says that it does on Windows. Paths stay those of Linux.
const { ChildProcess } = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { dirname } = require("node:path");
const { become, systemError, wrap } = require("./common.cjs");

become("win32");
process.env.comspec = "/bin/sh";

// process.c: a signal is TerminateProcess, or ENOSYS.
wrap(ChildProcess.prototype, "kill", (kill, signal = "SIGTERM") => {
  if (!["SIGTERM", "SIGINT", "SIGQUIT", "SIGKILL"].includes(signal)) throw systemError("ENOSYS");
  return kill("SIGKILL");
});

// pipe.c: a path must name a pipe. Like an abstract socket, that has one owner and ends with it.
const pipeAt = (path) => (path.startsWith("\\\\.\\pipe\\") ? `\0${path}` : "/dev/null/not-a-pipe");
wrap(net.Server.prototype, "listen", (listen, options, ...rest) =>
  listen(options?.path ? { ...options, path: pipeAt(options.path) } : options, ...rest),
);
wrap(net, "connect", (connect, to, ...rest) => connect(typeof to === "string" ? pipeAt(to) : to, ...rest));

// fs.c: MoveFileEx cannot replace a file that anyone has open, and FlushFileBuffers needs the right to write.
const openPaths = new Map();
wrap(fs.promises, "open", async (open, path, flags, mode) => {
  const handle = await open(path, flags, mode);
  openPaths.set(handle, path);
  wrap(handle, "close", (close) => close().finally(() => openPaths.delete(handle)));
  if (flags === "r" || flags === fs.constants.O_RDONLY) {
    handle.sync = handle.datasync = () => Promise.reject(systemError("EPERM"));
  }
  return handle;
});
wrap(fs, "fsyncSync", (sync, fd) => {
  if (fs.fstatSync(fd).isDirectory()) throw systemError("EPERM");
  sync(fd);
});

// A scanner holds each file at the first attempt to rename or remove it.
const scanned = new Set();
function checkFree(path, target) {
  if ([...openPaths.values()].includes(target)) throw systemError("EPERM");
  if (scanned.delete(path)) return;
  scanned.add(path);
  throw systemError(target ? "EPERM" : "EBUSY");
}
for (const name of ["rename", "unlink"]) {
  wrap(fs.promises, name, async (real, ...paths) => checkFree(...paths) ?? real(...paths));
}
wrap(fs, "renameSync", (real, ...paths) => checkFree(...paths) ?? real(...paths));

// The folder is on a RAM disk, which has no real paths. A drive's root cannot be made, nor can anything in "Protected".
fs.promises.realpath = () => Promise.reject(systemError("EISDIR"));
wrap(fs.promises, "mkdir", async (mkdir, path, options) => {
  if (path === dirname(path) || path.includes("Protected")) throw systemError("EPERM");
  return mkdir(path, options);
});

syncBuiltinESMExports();
