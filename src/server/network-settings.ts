import {
  anyText,
  integer,
  type Kind,
  memorySize,
  portNumber,
  SettingError,
  wordList,
  yesNo,
} from "../settings/kinds.ts";
import { type Setting, setting } from "../settings/setting.ts";

export const port = setting({
  name: "port",
  summary: "The TCP port. 0 turns plain TCP off.",
  kind: portNumber,
  default: "6379",
});

export const tlsPort = setting({
  name: "tls-port",
  summary: "The port for TLS. 0 turns TLS off.",
  kind: portNumber,
  default: "0",
});

export const bind = setting({
  name: "bind",
  summary: "The addresses to listen on. One that starts with `-` is skipped if the machine lacks it.",
  kind: wordList,
  default: "127.0.0.1 -::1",
});

export const tcpBacklog = setting({
  name: "tcp-backlog",
  summary: "How many connections may wait to be accepted.",
  kind: integer(),
  default: "511",
  isFixed: true,
});

export const tcpKeepAlive = setting({
  name: "tcp-keepalive",
  summary: "The seconds of silence after which the system checks that a peer is still there. 0 is never.",
  kind: integer(),
  default: "300",
});

export const unixSocket = setting({
  name: "unixsocket",
  summary: "The path of a Unix socket to listen on. A relative one starts in dir.",
  kind: anyText,
  default: "",
  isFixed: true,
});

const fileMode: Kind<number> = {
  parse(text) {
    if (/^0*[0-7]{1,3}$/.test(text)) return Number.parseInt(text, 8);
    throw new SettingError("argument must be an octal number between 0 and 777");
  },
  format: (mode) => mode.toString(8),
};

export const unixSocketGroup = setting({
  name: "unixsocketgroup",
  summary: "The group that owns the socket.",
  kind: anyText,
  default: "",
  isFixed: true,
});

export const unixSocketPerm = setting({
  name: "unixsocketperm",
  summary: "The socket's permissions, in octal. 0 leaves them to the umask.",
  kind: fileMode,
  default: "0",
  isFixed: true,
});

export const protectedMode = setting({
  name: "protected-mode",
  summary: "Refuses clients from other machines while the default user needs no password.",
  kind: yesNo,
  default: "yes",
});

export const maxClients = setting({
  name: "maxclients",
  summary: "The most clients that may be connected over sockets.",
  kind: integer(1, 2 ** 32 - 1),
  default: "10000",
});

export const idleTimeout = setting({
  name: "timeout",
  summary: "The seconds after which an idle client is closed. 0 is never.",
  kind: integer(),
  default: "0",
});

const sizeOrPercent: Kind<{ amount: number; isPercent: boolean }> = {
  parse(text) {
    if (!text.endsWith("%")) return { amount: memorySize().parse(text), isPercent: false };
    const amount = integer().parse(text.slice(0, -1));
    if (amount > 100) throw new SettingError("percentage argument must be less or equal to 100");
    return { amount, isPercent: true };
  },
  format: ({ amount, isPercent }) => memorySize().format(amount) + (isPercent ? "%" : ""),
};

export const maxMemoryClients = setting({
  name: "maxmemory-clients",
  summary: "The most memory that all clients' buffers may take: a size, or a percentage of maxmemory. 0 is no limit.",
  kind: sizeOrPercent,
  default: "0",
});

export const networkSettings: Setting[] = [
  port,
  tlsPort,
  bind,
  tcpBacklog,
  tcpKeepAlive,
  unixSocket,
  unixSocketGroup,
  unixSocketPerm,
  protectedMode,
  maxClients,
  idleTimeout,
  maxMemoryClients,
];
