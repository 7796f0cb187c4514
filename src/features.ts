import { clusterCompatibility } from "./cluster/compatibility.ts";
import { cluster } from "./cluster/feature.ts";
import { accessControl } from "./commands/acl/index.ts";
import { bitmaps } from "./commands/bitmaps/index.ts";
import { connection } from "./commands/connection/index.ts";
import { geo } from "./commands/geo/index.ts";
import { hashes } from "./commands/hashes/index.ts";
import { hyperloglog } from "./commands/hyperloglog/index.ts";
import { keys } from "./commands/keys/index.ts";
import { lists } from "./commands/lists/index.ts";
import { clientSideCaching, pubsub } from "./commands/messaging/index.ts";
import { scripting } from "./commands/scripting/index.ts";
import { administration } from "./commands/server/index.ts";
import { keySizes } from "./commands/server/key-sizes.ts";
import { memoryLimit } from "./commands/server/maxmemory.ts";
import { monitoring } from "./commands/server/monitoring.ts";
import { renaming } from "./commands/server/renaming.ts";
import { sets } from "./commands/sets/index.ts";
import { sorting } from "./commands/sort/index.ts";
import { streams } from "./commands/streams/index.ts";
import { strings } from "./commands/strings/index.ts";
import { throttle } from "./commands/throttle.ts";
import { transactions } from "./commands/transactions.ts";
import { zsets } from "./commands/zsets/index.ts";
import { onFirstUse } from "./engine/deferred-feature.ts";
import type { Engine } from "./engine/engine.ts";
import { Catalog } from "./engine/feature.ts";
import { arrays } from "./modules/array/index.ts";
import { bloom } from "./modules/bloom/index.ts";
import { countMin } from "./modules/count-min/index.ts";
import { cuckoo } from "./modules/cuckoo/index.ts";
import { json } from "./modules/json/index.ts";
import { search } from "./modules/search/index.ts";
import { tDigest } from "./modules/t-digest/index.ts";
import { timeSeries } from "./modules/time-series/index.ts";
import { topK } from "./modules/top-k/index.ts";
import { vectorSets } from "./modules/vector-sets/index.ts";
import { persistence } from "./persistence/feature.ts";
import { replication } from "./replication/feature.ts";
import { declaredUsers } from "./server/acl-file.ts";
import { clusterBus } from "./server/cluster-bus.ts";
import { configFile } from "./server/config-rewrite.ts";
import { hotkeys } from "./server/hotkeys/commands.ts";
import { network } from "./server/network.ts";
import { processInfo } from "./server/process-info.ts";
import { program } from "./server/program.ts";

const isSharded = (engine: Engine): boolean => engine.keyspace.isSharded;

/** Everything that a server is made of. Features open in this order, and close in reverse. */
export const catalog = new Catalog([
  // The server itself
  administration,
  monitoring,
  onFirstUse(hotkeys),
  keySizes,
  renaming,
  configFile,
  program,
  connection,
  accessControl,
  declaredUsers,
  memoryLimit,
  network,
  processInfo,
  onFirstUse(cluster, isSharded),
  clusterCompatibility,
  persistence,
  replication,
  onFirstUse(clusterBus, isSharded),

  // Data
  keys,
  strings,
  onFirstUse(sorting),
  onFirstUse(hyperloglog),
  onFirstUse(bloom),
  onFirstUse(cuckoo),
  onFirstUse(countMin),
  onFirstUse(topK),
  onFirstUse(tDigest),
  onFirstUse(vectorSets),
  onFirstUse(throttle),
  onFirstUse(zsets),
  onFirstUse(geo),
  onFirstUse(lists),
  onFirstUse(hashes),
  onFirstUse(sets),
  onFirstUse(bitmaps),
  onFirstUse(streams),
  onFirstUse(arrays),
  onFirstUse(json),
  onFirstUse(search),
  onFirstUse(timeSeries),

  // Messaging
  pubsub,
  clientSideCaching,

  // Programming
  transactions,
  onFirstUse(scripting),
]);
