// A bare node:http server. It reads each request, and answers with as many bytes as --reply-bytes says.
const { createServer } = require("node:http");

const flag = (name) => Number(process.argv[process.argv.indexOf(name) + 1]);
const body = "x".repeat(flag("--reply-bytes"));
const headers = ["Content-Type", "application/json", "Content-Length", String(body.length)];

createServer((request, response) => {
  request.on("end", () => response.writeHead(200, headers).end(body, "latin1")).resume();
}).listen(flag("--port"), "127.0.0.1");
