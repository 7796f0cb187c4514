import type { Feature } from "../../engine/feature.ts";
import * as handshake from "./handshake.ts";
import * as identity from "./identity.ts";

export const connection: Feature = { commands: Object.values({ ...handshake, ...identity }) };
