import type { Feature } from "../../engine/feature.ts";
import { Hash } from "../../types/hash.ts";
import * as basics from "./basics.ts";
import * as combined from "./combined.ts";
import * as expiry from "./expiry.ts";
import * as imports from "./import.ts";
import * as listing from "./listing.ts";

export const hashes: Feature = {
  types: [Hash],
  commands: Object.values({ ...basics, ...imports, ...listing, ...expiry, ...combined }),
};
