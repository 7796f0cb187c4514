// The I/O floor: a server that answers every request with a constant. It takes each "*" for the start of a request.
const { writeSync } = require("node:fs");
const { createServer, Socket } = require("node:net");

const REPLY = "$16\r\n0123456789abcdef\r\n";
const ASTERISK = 0x2a;

const input = Buffer.alloc(128 * 1024);
const replies = Buffer.from(REPLY.repeat(8192));

function serve(accepted) {
  const handle = accepted._handle;
  accepted._handle = null;
  accepted.destroy();
  const callback = (length) => {
    let count = 0;
    if (length > 8192) {
      const read = input.subarray(0, length);
      for (let at = read.indexOf(ASTERISK); at >= 0; at = read.indexOf(ASTERISK, at + 1)) count++;
    } else for (let at = 0; at < length; at++) count += input[at] === ASTERISK ? 1 : 0;
    if (count > 0) writeSync(handle.fd, replies, 0, count * REPLY.length);
  };
  new Socket({ handle, onread: { buffer: input, callback } }).setNoDelay().on("error", () => {});
}

const port = Number(process.argv[process.argv.indexOf("--port") + 1]);
createServer({ pauseOnConnect: true }, serve).listen(port, "127.0.0.1");
