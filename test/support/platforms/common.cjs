// What macOS and Windows share, for the files beside this one. Each is loaded with `node --require`.
const net = require("node:net");

const systemError = (code) => Object.assign(new Error(`${code}: simulated`), { code });

function wrap(object, name, wrapper) {
  const real = object[name];
  object[name] = function (...args) {
    return wrapper.call(this, real.bind(this), ...args);
  };
}

function become(platform) {
  Object.defineProperty(process, "platform", { value: platform });
  // As if WILDCARD_PORT were another program's on all addresses: binding it on loopback succeeds.
  wrap(net.Server.prototype, "listen", (listen, options, ...rest) =>
    listen(options?.port === Number(process.env.WILDCARD_PORT) ? { ...options, port: 0 } : options, ...rest),
  );
}

module.exports = { become, systemError, wrap };
