import type { JSX } from "preact";
import type { Fields } from "../../client/info.ts";
import type { Cluster } from "../protocol.ts";
import { counted } from "./display.ts";
import type { Loaded } from "./hooks.ts";
import { clusterLayout, type Member, replicationLayout, type Shard, SLOT_COUNT, slotCount } from "./topology.ts";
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

function ShardCard({ primary, replicas, slots }: Shard): JSX.Element {
  const share = (count: number): string => `${(100 * count) / SLOT_COUNT}%`;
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
      {slots.length > 0 && (
        <>
          <div class="slots" data-healthy={primary.isHealthy}>
            {slots.map(([first, last]) => (
              <span key={first} style={{ left: share(first), width: share(last - first + 1) }} />
            ))}
          </div>
          <span class="muted">
            {counted(slotCount(slots), "slot")} {ranges.length <= 8 && `(${ranges.join(", ")})`}
          </span>
        </>
      )}
    </section>
  );
}

function Shards({ shards, children }: { shards: Shard[]; children?: JSX.Element[] }): JSX.Element {
  return (
    <div class="shards">
      {shards.map((shard) => (
        <ShardCard key={shard.primary.address} {...shard} />
      ))}
      {children}
    </div>
  );
}

function ClusterView({ cluster }: { cluster: Cluster }): JSX.Element {
  const { shards, spares, strays, unservedSlots } = clusterLayout(cluster);
  const troubles = [
    ...(cluster.isUp ? [] : ["The cluster is down."]),
    ...(unservedSlots > 0 ? [`No node serves ${counted(unservedSlots, "slot")}.`] : []),
  ];
  return (
    <div class="stack">
      <h2>Cluster of {counted(shards.length, "shard")}</h2>
      <div class="banner">
        <Outcome error={troubles.join(" ")} />
      </div>
      <div data-down={!cluster.isUp}>
        <Shards shards={shards} />
      </div>
      {spares.length + strays.length > 0 && (
        <>
          <h2>Nodes without slots</h2>
          <Shards shards={spares}>
            {strays.map((member) => (
              <section key={member.address} class="card">
                <MemberBox member={member} kind="replica of an unknown primary" />
              </section>
            ))}
          </Shards>
        </>
      )}
    </div>
  );
}

/** Shows only what a server says now, and nothing from before an outage. */
export function Layout(props: { info?: Fields; address: string; cluster: Loaded<Cluster | null> }): JSX.Element {
  const { info, address, cluster } = props;
  if (cluster.value && !cluster.error) return <ClusterView cluster={cluster.value} />;
  if (cluster.value !== null || !info) {
    return <p class="empty">{cluster.error ?? "The layout is not known until the server answers."}</p>;
  }
  return (
    <div class="stack">
      <h2>Replication</h2>
      <Shards shards={replicationLayout(info, address)} />
    </div>
  );
}
