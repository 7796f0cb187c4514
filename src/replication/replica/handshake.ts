import type { Engine } from "../../engine/engine.ts";
import { bytesOfText } from "../../settings/text.ts";
import type { History } from "../history.ts";
import { announceIp, announcePort, masterAuth, masterUser, tlsReplication } from "../settings.ts";

/** What a replica sends, each after the reply to the one before. The last is PSYNC. */
export function handshakeRequests(engine: Engine, history: History, isFailover: boolean): (string | number)[][] {
  const { config } = engine;
  const [user, password, ip] = [masterUser, masterAuth, announceIp].map((each) => bytesOfText(config.get(each)));
  const port = config.get(announcePort) || engine.network.clientPort(config.get(tlsReplication));
  const position = history.isRecording ? [history.id, history.offset + 1] : ["?", -1];
  return [
    ...(password ? [["AUTH", ...(user ? [user] : []), password]] : []),
    ["REPLCONF", "listening-port", port],
    ...(ip ? [["REPLCONF", "ip-address", ip]] : []),
    ["REPLCONF", "capa", "eof", "capa", "psync2"],
    ["PSYNC", ...position, ...(isFailover ? ["FAILOVER"] : [])],
  ];
}
