import type { JSX } from "preact";
import type { Fields } from "../../client/info.ts";
import { asBytes, send } from "./api.ts";
import { counted } from "./display.ts";
import { useLoad } from "./hooks.ts";
import { clusterLayout, type Member, replicationLayout, type Shard, SLOT_COUNT } from "./topology.ts";
import { Outcome } from "./widgets.tsx";

function MemberBox({ member, kind }: { member: Member; kind: string }): JSX.Element {
  return (
    <div class="member" data-healthy={member.isHealthy}>
      <code>{member.address}</code>
      <span class="muted">
        {kind}
        {member.isThisServer && " (this server)"} · {member.state}
      </span>
    </div>
  );
}

function ShardCard({
  shard: { primary, replicas, slots },
  isCluster,
}: {
  shard: Shard;
  isCluster: boolean;
}): JSX.Element {
  const share = (count: number): string => `${(100 * count) / SLOT_COUNT}%`;
  const slotCount = slots.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  const ranges = slots.map(([first, last]) => (first === last ? first : `${first}–${last}`));
  return (
    <section class="card stack">
      <MemberBox member={primary} kind="primary" />
      <div class="replicas stack">
        {replicas.map((replica) => (
          <MemberBox key={replica.address} member={replica} kind="replica" />
        ))}
        {replicas.length === 0 && <span class="muted">No replicas</span>}
      </div>
      {isCluster && (
        <>
          <div class="slots">
            {slots.map(([first, last]) => (
              <span key={first} style={{ left: share(first), width: share(last - first + 1) }} />
            ))}
          </div>
          <span class="muted">
            {counted(slotCount, "slot")} {ranges.length > 0 && ranges.length <= 8 && `(${ranges.join(", ")})`}
          </span>
        </>
      )}
    </section>
  );
}

export function Layout({ db, info, address }: { db: number; info: Fields; address: string }): JSX.Element {
  const isCluster = info.cluster_enabled === "1";
  const readCluster = async (): Promise<Shard[]> =>
    isCluster ? clusterLayout(asBytes((await send(db, ["CLUSTER", "NODES"]))[0])) : [];
  const cluster = useLoad(readCluster, [isCluster], 2000);
  const shards = isCluster ? (cluster.value ?? []) : replicationLayout(info, address);
  return (
    <div class="stack">
      <h2>{isCluster ? `Cluster of ${counted(shards.length, "shard")}` : "Replication"}</h2>
      <Outcome error={cluster.error} />
      <div class="shards">
        {shards.map((shard) => (
          <ShardCard key={shard.primary.address} shard={shard} isCluster={isCluster} />
        ))}
      </div>
    </div>
  );
}
