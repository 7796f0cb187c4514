import type { Feature, InfoFields } from "../../engine/feature.ts";
import * as basics from "./basics.ts";
import * as databases from "./databases.ts";
import * as expiry from "./expiry.ts";
import * as listing from "./listing.ts";
import * as moves from "./moves.ts";

export const keys: Feature = {
  commands: Object.values({ ...basics, ...expiry, ...moves, ...listing, ...databases }),
  info: {
    stats: ({ keyspace }) => ({
      expired_subkeys: keyspace.expiredFields,
      expired_subkeys_active: keyspace.sweptFields,
      expired_keys: keyspace.expiredKeys,
      expired_keys_active: keyspace.sweptKeys,
      keyspace_hits: keyspace.hits,
      keyspace_misses: keyspace.misses,
    }),
    keyspace({ keyspace }) {
      const fields: InfoFields = {};
      for (const { index, store } of keyspace.databases) {
        if (store.size === 0) continue;
        const { size, deadlineCount, deadlineSumMs, expiringPartsCount } = store;
        const averageTtlMs = deadlineCount && Math.max(Math.round(deadlineSumMs / deadlineCount - keyspace.nowMs), 0);
        fields[`db${index}`] =
          `keys=${size},expires=${deadlineCount},avg_ttl=${averageTtlMs},subexpiry=${expiringPartsCount}`;
      }
      return fields;
    },
  },
  start({ hooks, keyspace }) {
    hooks.statisticsReset.add(() => {
      keyspace.expiredKeys = keyspace.expiredFields = keyspace.hits = keyspace.misses = 0;
      keyspace.sweptKeys = keyspace.sweptFields = 0;
    });
  },
};
