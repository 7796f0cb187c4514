// The I/O floor: a server that answers every request with a constant. It takes each "*" for the start of a request.
const { readFileSync, writeSync } = require("node:fs");
const { createServer, Socket } = require("node:net");
const tls = require("node:tls");

const REPLY = "$16\r\n0123456789abcdef\r\n";
const ASTERISK = 0x2a;

const input = Buffer.alloc(128 * 1024);
const replies = Buffer.from(REPLY.repeat(8192));

const option = (name) => process.argv[process.argv.indexOf(name) + 1];

function replyBytesFor(length) {
  let count = 0;
  if (length > 8192) {
    const read = input.subarray(0, length);
    for (let at = read.indexOf(ASTERISK); at >= 0; at = read.indexOf(ASTERISK, at + 1)) count++;
  } else for (let at = 0; at < length; at++) count += input[at] === ASTERISK ? 1 : 0;
  return count * REPLY.length;
}

function serve(accepted) {
  const handle = accepted._handle;
  accepted._handle = null;
  accepted.destroy();
  const callback = (length) => {
    const replyBytes = replyBytesFor(length);
    if (replyBytes > 0) writeSync(handle.fd, replies, 0, replyBytes);
  };
  new Socket({ handle, onread: { buffer: input, callback } }).setNoDelay().on("error", () => {});
}

function serveSecured(socket) {
  const field = (name) => Object.getOwnPropertySymbols(socket).find(({ description }) => description === name);
  socket[field("kBuffer")] = input;
  socket[field("kBufferCb")] = (length) => void socket.write(replies.subarray(0, replyBytesFor(length)));
  socket._handle.useUserBuffer(input);
  socket.setNoDelay().on("error", () => {});
  socket.resume();
}

if (process.argv.includes("--tls-port")) {
  const [cert, key] = ["--tls-cert-file", "--tls-key-file"].map((name) => readFileSync(option(name)));
  tls.createServer({ cert, key }, serveSecured).listen(Number(option("--tls-port")), "127.0.0.1");
}
createServer({ pauseOnConnect: true }, serve).listen(Number(option("--port")), "127.0.0.1");
