import { Call } from "../../engine/call.ts";
import { type Command, Flag } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { GateOrder } from "../../engine/gate.ts";
import { Audience } from "../../keyspace/propagation.ts";
import { callSite, charge, type LuaValue, raise, spendFuel } from "../../lua/index.ts";
import type { Args } from "../../protocol/args.ts";
import { Marker } from "../../protocol/markers.ts";
import { Reply } from "../../protocol/reply.ts";
import { slotOfKey } from "../../structures/key-slot.ts";
import { errorTable, raiseError, rewordForScript } from "./errors.ts";
import type { ScriptFlags } from "./flags.ts";
import { ReplyToLua } from "./reply-to-lua.ts";
import { KEPT_BUFFER_BYTES, RequestBuilder } from "./request-builder.ts";
import { ScriptArguments } from "./script-arguments.ts";

/** What a command counts as, in Lua operations, towards the next look at the clock. */
const FAST_COMMAND_FUEL = 50;
const SLOW_COMMAND_FUEL = 500;
/** Stopping a script halfway would be worse than what these gates prevent. */
const GATES_WAIVED_AFTER_A_WRITE =
  (1 << GateOrder.memory) | (1 << GateOrder.disk) | (1 << GateOrder.replicas) | (1 << GateOrder.readOnly);
const NO_ARGUMENTS = "Please specify at least one argument for this redis lib call";
const BAD_ARGUMENT = "Lua redis lib command arguments must be strings or integers";

/** The commands that the running script sends. One object serves every run in an engine. */
export class Session {
  hasWritten = false;
  /** Set by `redis.set_repl`. */
  audience = Audience.everyone;
  readonly reply = new Reply();
  given = ScriptArguments.NONE;
  private call = undefined as unknown as Call;
  private isReadonly = false;
  private keepsToOneSlot = false;
  private slot: number | undefined = undefined;
  private readonly requests: RequestBuilder;
  private readonly replies = new ReplyToLua();

  constructor(private readonly engine: Engine) {
    this.requests = new RequestBuilder(engine);
  }

  begin({ client, command, args }: Call, flags: ScriptFlags | undefined, isReadonly: boolean): void {
    if (this.call?.client !== client) this.call = new Call(client, "script", this.reply);
    this.call.waivedGates = flags?.["allow-oom"] ? 1 << GateOrder.memory : 0;
    this.isReadonly = isReadonly;
    this.hasWritten = false;
    this.audience = Audience.everyone;
    this.reply.protocol = 2;
    this.keepsToOneSlot = this.engine.keyspace.isSharded && flags !== undefined && !flags["allow-cross-slot-keys"];
    this.slot = undefined;
    if (this.keepsToOneSlot) this.isInSlot(command, args);
  }

  end(): void {
    this.given = ScriptArguments.NONE;
    this.requests.shrink();
    if (this.reply.capacity > KEPT_BUFFER_BYTES) this.reply.release();
  }

  /** `redis.call`, or `redis.pcall` if errors are not to be raised. */
  send(values: LuaValue[], raisesErrors: boolean): LuaValue {
    const site = callSite();
    const args = values.length === 0 ? undefined : this.requests.build(values, site, this.given);
    if (args === undefined) {
      const error = errorTable(`ERR ${values.length === 0 ? NO_ARGUMENTS : BAD_ARGUMENT}`);
      return raisesErrors ? raise(error) : error;
    }
    const { reply, engine } = this;
    const { command } = this.requests;
    const refusal = this.refusalOf(command, args);
    reply.length = 0;
    if (refusal === undefined) this.dispatch(command as Command);
    else engine.dispatcher.refuse(this.call, command, refusal);
    charge(reply.length);
    if (raisesErrors && reply.block.bytes[0] === Marker.error) raise(this.replies.read(reply));
    return site.isStatement ? undefined : this.replies.read(reply);
  }

  /** `redis.acl_check_cmd`. */
  isPermitted(values: LuaValue[]): boolean {
    if (values.length === 0) raiseError(NO_ARGUMENTS);
    const args = this.requests.build(values, callSite(), this.given) ?? raiseError(BAD_ARGUMENT);
    const command = this.requests.command ?? raiseError("Invalid command passed to redis.acl_check_cmd()");
    if (!command.accepts(args.count)) raiseError("Wrong number of args for redis.acl_check_cmd()");
    return this.engine.dispatcher.permits(this.call, command, args);
  }

  private refusalOf(command: Command | undefined, args: Args): string | undefined {
    if (command === undefined) return "ERR Unknown Redis command called from script";
    if (!command.accepts(args.count)) return "ERR Wrong number of args calling Redis command from script";
    if (command.has(Flag.noscript)) return "ERR This Redis command is not allowed from script";
    if (this.isReadonly && command.has(Flag.write | Flag.may_replicate)) {
      return "ERR Write commands are not allowed from read-only scripts.";
    }
    const refusal = this.engine.dispatcher.admit(this.call, command, args);
    if (typeof refusal === "string") return rewordForScript(refusal, command);
    return this.keepsToOneSlot && !this.isInSlot(command, args)
      ? "ERR Script attempted to access keys that do not hash to the same slot"
      : undefined;
  }

  /** The first key that the script names decides its slot. */
  private isInSlot(command: Command, args: Args): boolean {
    let isInside = true;
    command.visitKeys(args, (index) => {
      const slot = slotOfKey(args.at(index));
      this.slot ??= slot;
      isInside &&= slot === this.slot;
    });
    return isInside;
  }

  private dispatch(command: Command): void {
    const { propagation } = this.engine.keyspace;
    spendFuel(command.has(Flag.fast) ? FAST_COMMAND_FUEL : SLOW_COMMAND_FUEL);
    if (command.isWrite) {
      this.hasWritten = true;
      this.call.waivedGates = GATES_WAIVED_AFTER_A_WRITE;
    }
    const isLimited = this.audience !== Audience.everyone;
    if (isLimited) propagation.setAudience(this.audience);
    const task = this.engine.dispatcher.execute(this.call);
    while (task !== undefined && !task.next().done);
    if (isLimited) propagation.setAudience(Audience.everyone);
  }
}
