import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { type Tracker, Tracking, type TrackingMode } from "../../engine/messaging/tracking.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { OPEN_FLAGS } from "../traits.ts";

const command = family("connection", "connection");
const OPTIONS = ["redirect", "prefix", "bcast", "optin", "optout", "noloop"] as const;

interface TrackingOptions {
  redirectId: number;
  readonly prefixes: string[];
  readonly switches: Set<string>;
}

function trackerOf({ client, engine }: Call): Tracker | undefined {
  return engine.service(Tracking).trackers.get(client.id);
}

function parseOptions({ args, engine }: Call): TrackingOptions {
  const options: TrackingOptions = { redirectId: 0, prefixes: [], switches: new Set() };
  for (let index = 3; index < args.count; index++) {
    const option = args.option(index, OPTIONS);
    if (option === "prefix") options.prefixes.push(args.text(args.require(++index)));
    else if (option === "redirect") {
      args.require(++index);
      if (options.redirectId !== 0) throw new ReplyError("ERR A client can only redirect to a single other client");
      options.redirectId = args.integer(index);
      if (!engine.clients.has(options.redirectId))
        throw new ReplyError("ERR The client ID you want redirect to does not exist");
    } else options.switches.add(option);
  }
  return options;
}

function cannotSwitch(what: string): ReplyError {
  return new ReplyError(
    `ERR You can't switch ${what} before disabling tracking for this client, and then re-enabling it with a different mode.`,
  );
}

function chooseMode({ prefixes, switches }: TrackingOptions, current: TrackingMode | undefined): TrackingMode {
  const [isBroadcast, isOptIn, isOptOut] = ["bcast", "optin", "optout"].map((name) => switches.has(name));
  if (!isBroadcast && prefixes.length > 0) throw new ReplyError("ERR PREFIX option requires BCAST mode to be enabled");
  if (current !== undefined && isBroadcast !== (current === "bcast")) throw cannotSwitch("BCAST mode on/off");
  if (isBroadcast && (isOptIn || isOptOut)) throw new ReplyError("ERR OPTIN and OPTOUT are not compatible with BCAST");
  if (isOptIn && isOptOut) throw new ReplyError("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if ((isOptIn && current === "optout") || (isOptOut && current === "optin")) throw cannotSwitch("OPTIN/OPTOUT mode");
  return isBroadcast ? "bcast" : isOptIn ? "optin" : isOptOut ? "optout" : "default";
}

/** If one prefix starts another, it starts its neighbour in sorted order. */
function checkOverlaps(given: readonly string[], existing: ReadonlySet<string>): void {
  // Prefixes mostly come one at a time, and the many that it has nothing to do with need no sorting.
  const isRival = (old: string): boolean => given.length > 1 || old.startsWith(given[0]) || given[0].startsWith(old);
  const sorted = [...given, ...[...existing].filter(isRival)].sort();
  for (let index = 1; index < sorted.length; index++) {
    const pair = [sorted[index - 1], sorted[index]];
    if (!pair[1].startsWith(pair[0])) continue;
    const old = pair.find((prefix) => existing.has(prefix));
    const first = old === undefined ? given.find((prefix) => pair.includes(prefix)) : pair[1 - pair.indexOf(old)];
    const other = `${old === undefined ? "another provided" : "an existing"} prefix '${pair[first === pair[0] ? 1 : 0]}'`;
    if (given.includes(first as string))
      throw new ReplyError(
        `ERR Prefix '${first}' overlaps with ${other}. Prefixes for a single client must not overlap.`,
      );
  }
}

export const tracking = command({
  name: "client|tracking",
  summary: "Has the server tell this connection when keys that it may have cached change.",
  since: "6.0.0",
  complexity: "O(1)",
  arguments: "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
  arity: -3,
  flags: OPEN_FLAGS,
  run(call) {
    const { args, client, engine, reply } = call;
    const options = parseOptions(call);
    if (args.option(2, ["on", "off"]) === "off") {
      engine.service(Tracking).disable(client);
      return reply.ok();
    }
    const current = trackerOf(call);
    const mode = chooseMode(options, current?.mode);
    const { prefixes } = options;
    if (prefixes.length > 0) checkOverlaps(prefixes, current?.prefixes ?? new Set());
    const tracker = engine
      .service(Tracking)
      .enable(client, mode === "bcast" && prefixes.length === 0 ? [""] : prefixes);
    tracker.mode = mode;
    tracker.redirectId = options.redirectId;
    tracker.isRedirectBroken = false;
    tracker.skipsOwnChanges = options.switches.has("noloop");
    reply.ok();
  },
});

export const caching = command({
  name: "client|caching",
  summary: "Says whether the keys of the next command are tracked, in OPTIN or OPTOUT mode.",
  since: "6.0.0",
  complexity: "O(1)",
  arguments: "<YES | NO>",
  arity: 3,
  flags: OPEN_FLAGS,
  run(call) {
    const tracker = trackerOf(call);
    if (!tracker) {
      throw new ReplyError(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled",
      );
    }
    const choice = call.args.option(2, ["yes", "no"]);
    const mode = choice === "yes" ? "optin" : "optout";
    if (tracker.mode !== mode) {
      throw new ReplyError(
        `ERR CLIENT CACHING ${choice.toUpperCase()} is only valid when tracking is enabled in ${mode.toUpperCase()} mode.`,
      );
    }
    tracker.hasChosen = true;
    call.reply.ok();
  },
});

export const getredir = command({
  name: "client|getredir",
  summary: "Returns the ID of the connection that gets this one's invalidations: 0 for itself, -1 with tracking off.",
  since: "6.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: OPEN_FLAGS,
  run(call) {
    call.reply.integer(trackerOf(call)?.redirectId ?? -1);
  },
});

function flagsOf({ mode, hasChosen, skipsOwnChanges, isRedirectBroken }: Tracker): string[] {
  const flags = {
    on: true,
    [mode]: mode !== "default",
    "caching-yes": hasChosen && mode === "optin",
    "caching-no": hasChosen && mode === "optout",
    noloop: skipsOwnChanges,
    broken_redirect: isRedirectBroken,
  };
  return Object.entries(flags).flatMap(([name, isSet]) => (isSet ? name : []));
}

export const trackinginfo = command({
  name: "client|trackinginfo",
  summary: "Describes this connection's tracking.",
  since: "6.2.0",
  complexity: "O(1)",
  arity: 2,
  flags: OPEN_FLAGS,
  run(call) {
    const tracker = trackerOf(call);
    call.reply.value({
      flags: new Set(tracker ? flagsOf(tracker) : ["off"]),
      redirect: tracker?.redirectId ?? -1,
      prefixes: [...(tracker?.prefixes ?? [])].sort(),
    });
  },
});
