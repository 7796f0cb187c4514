export interface ClusterNode {
  id: string;
  address: string;
  hostname?: string;
  /** Present on a replica, even if its primary is not known. */
  primaryId?: string;
  /** Whether it is the node that gave the report. */
  isMyself: boolean;
  /** "connected" when all is well. */
  state: string;
  slots: [first: number, last: number][];
}

/** Reads the report of CLUSTER NODES. */
export function parseClusterNodes(report: string): ClusterNode[] {
  const lines = report.trim().split(/\r?\n/);
  return lines.map((line) => {
    const [id = "", endpoint = "", flagList = "", primaryId, , , , link = "", ...ranges] = line.split(" ");
    const flags = flagList.split(",");
    // A range in brackets is a slot on the move, which its owner lists too.
    const bounds = ranges.filter((range) => /^\d/.test(range)).map((range) => range.split("-").map(Number));
    return {
      id,
      address: endpoint.replace(/@.*/, ""),
      hostname: endpoint.split(",")[1] || undefined,
      primaryId: flags.includes("slave") ? primaryId : undefined,
      isMyself: flags.includes("myself"),
      state: flags.find((flag) => /^(fail\??|handshake|noaddr)$/.test(flag)) ?? link,
      slots: bounds.map(([first = 0, last = first]) => [first, last]),
    };
  });
}
