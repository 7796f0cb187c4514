import type { Feature } from "../../engine/feature.ts";
import * as clients from "./clients.ts";
import * as handshake from "./handshake.ts";
import { getname, id, setinfo, setname } from "./identity.ts";
import { NoTouch, noEvict, noTouch, replyMode } from "./modes.ts";
import { pause, unpause } from "./pause.ts";

export const connection: Feature = {
  commands: [
    ...Object.values({ ...handshake, ...clients }),
    id,
    getname,
    setname,
    setinfo,
    noEvict,
    noTouch,
    replyMode,
    pause,
    unpause,
  ],
  describeClient: (client) => (client.engine.service(NoTouch).clients.has(client) ? { flags: "T" } : undefined),
};
