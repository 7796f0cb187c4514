import type { Feature } from "../../engine/feature.ts";
import { Stream } from "../../types/stream/index.ts";
import * as add from "./add.ts";
import * as claim from "./claim.ts";
import * as deletion from "./delete.ts";
import { xgroup } from "./groups.ts";
import * as info from "./info.ts";
import * as pending from "./pending.ts";
import { xcfgset, xidmprecord } from "./producers.ts";
import * as range from "./range.ts";
import * as read from "./read.ts";
import { streamIdmpDuration, streamIdmpMaxsize, streamNodeMaxBytes, streamNodeMaxEntries } from "./settings.ts";

export const streams: Feature = {
  types: [Stream],
  commands: [
    ...Object.values({ ...add, ...range, ...read, ...deletion, ...pending, ...claim, ...info }),
    ...xgroup,
    xcfgset,
    xidmprecord,
  ],
  settings: [streamNodeMaxBytes, streamNodeMaxEntries, streamIdmpDuration, streamIdmpMaxsize],
};
