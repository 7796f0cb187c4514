// Makes Node on Linux act as it does on macOS.
const { createHash } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { become, systemError, wrap } = require("./common.cjs");

const O_EXLOCK = 0x20;
const MAX_PATH_BYTES = 103;

become("darwin");

// A full backlog refuses as a dead socket does.
wrap(net, "connect", (connect, to, ...rest) => {
  const socket = connect(to, ...rest);
  return socket.prependListener("error", (error) => {
    if (error.code === "EAGAIN") error.code = "ECONNREFUSED";
  });
});

// A long path is cut short, and a backlog is small.
wrap(net.Server.prototype, "listen", (listen, options, ...rest) => {
  const path = options?.path?.slice(0, MAX_PATH_BYTES);
  return listen(path ? { ...options, path, backlog: 2 } : options, ...rest);
});

// Like an flock, an abstract socket has one owner and ends with it.
wrap(fs.promises, "open", async (open, path, flags, mode) => {
  if (!(flags & O_EXLOCK)) return open(path, flags, mode);
  const lock = net.createServer().unref();
  await once(lock.listen(`\0${createHash("sha1").update(path).digest("hex")}`), "listening").catch(() => {
    throw systemError("EAGAIN");
  });
  const handle = await open(path, flags & ~O_EXLOCK, mode);
  wrap(handle, "close", (close) => close().finally(() => lock.close()));
  return handle;
});

syncBuiltinESMExports();
