import type { Feature } from "../../engine/feature.ts";
import * as clients from "./clients.ts";
import * as handshake from "./handshake.ts";
import * as identity from "./identity.ts";
import { NoTouch, noEvict, noTouch, replyMode } from "./modes.ts";
import { pause, unpause } from "./pause.ts";
import { unblock } from "./unblock.ts";

export const connection: Feature = {
  commands: [
    ...Object.values({ ...handshake, ...identity, ...clients }),
    noEvict,
    noTouch,
    replyMode,
    pause,
    unpause,
    unblock,
  ],
  describeClient: (client) => (client.engine.service(NoTouch).clients.has(client) ? { flags: "T" } : undefined),
};
