import { ReplyError } from "../../protocol/errors.ts";
import { bytesOfText } from "../../settings/text.ts";
import { TextMap } from "../../text-map.ts";
import type { Call } from "../call.ts";
import type { Client } from "../client.ts";
import { Flag } from "../command.ts";
import type { Engine } from "../engine.ts";
import { type Gate, GateOrder } from "../gate.ts";
import { Hook } from "../hook.ts";
import { PermissionGate, type Refusal } from "./permission-gate.ts";
import { isOneWord, RuleError } from "./rule-error.ts";
import { aclPubsubDefault, requirePass } from "./settings.ts";
import { User } from "./user.ts";

export const DEFAULT_USER = "default";

const WRONG_PASSWORD = new ReplyError("WRONGPASS invalid username-password pair or user is disabled.");

const authenticationGate: Gate = {
  order: GateOrder.authentication,
  check: ({ client, command }) =>
    client.parserState.unauthenticated && !command.has(Flag.no_auth) ? "NOAUTH Authentication required." : undefined,
};

function passwordRules(password: string): string[] {
  return password === "" ? ["nopass"] : ["resetpass", `>${bytesOfText(password)}`];
}

/** An engine's users, and which of them each client is. Its gates are installed only while they can refuse something. */
export class Access {
  readonly hooks = {
    refused: new Hook<Refusal>(),
    /** A client's user has new rules. */
    rulesChanged: new Hook<Client>(),
  };
  /** Whether a new connection must authenticate. */
  isRequired = false;
  /** For the instance of a test set-up, which an app reaches with the login of the Redis that it was meant for. */
  standsIn = false;
  private readonly users = new TextMap<string, User>();
  private readonly restricted = new TextMap<string, User>();
  /** The clients that have yet to authenticate. Without any, a password costs commands nothing. */
  private readonly strangers = new Set<Client>();
  private readonly permissionGate = new PermissionGate(this.hooks.refused);

  constructor(private readonly engine: Engine) {
    const { config, hooks } = engine;
    let password = config.get(requirePass);
    this.replaceAll([]);
    config.watch(requirePass, (latest) => {
      if (latest !== password) this.setUser(DEFAULT_USER, passwordRules(latest));
      password = latest;
    });
    hooks.clientConnected.add((client) => this.logOut(client));
    hooks.clientReset.add((client) => client.isClosed || this.logOut(client));
    hooks.clientClosed.add((client) => this.setStranger(client, false));
  }

  get defaultUser(): User {
    return this.users.get(DEFAULT_USER) as User;
  }

  /** Only until a test sets a password or adds a user. Until then, a login gives nothing that a new client lacks. */
  get takesAnyLogin(): boolean {
    return this.standsIn && !this.isRequired && this.users.size === 1;
  }

  /** In the order of their names. */
  get all(): User[] {
    return [...this.users.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  find(name: string): User | undefined {
    return this.users.get(name);
  }

  /** A user that is not yet in force. Throws a `RuleError`. */
  build(name: string, rules: readonly string[], base?: User): User {
    if (!isOneWord(name)) throw new RuleError("Usernames can't contain spaces or null characters");
    const channelRule = this.engine.config.get(aclPubsubDefault);
    return (base ?? new User(name, this.engine.catalog, channelRule)).with(rules, channelRule);
  }

  /** One that may do everything, with the password of `requirepass`. */
  buildDefaultUser(): User {
    return this.build(DEFAULT_USER, ["on", "~*", "&*", "+@all", ...passwordRules(this.engine.config.get(requirePass))]);
  }

  /** Applies all of the rules, or throws a `RuleError` and applies none. */
  setUser(name: string, rules: readonly string[]): void {
    this.put(this.build(name, rules, this.users.get(name)));
    this.enforce();
  }

  /** Closes the user's connections too. */
  deleteUser(name: string): boolean {
    if (!this.users.delete(name)) return false;
    this.restricted.delete(name);
    this.enforce();
    return true;
  }

  /** Without a default user among them, that one may do everything, with the password of `requirepass`. */
  replaceAll(users: readonly User[]): void {
    this.users.clear();
    this.restricted.clear();
    this.put(this.buildDefaultUser());
    for (const user of users) this.put(user);
    this.enforce();
  }

  /** Throws WRONGPASS, and then leaves the client as it was. */
  authenticate(call: Call, name: string, password: string): void {
    if (this.engine.catalog.features.some((feature) => feature.authenticate?.(call, name, password))) return;
    const user = this.takesAnyLogin ? this.defaultUser : this.users.get(name);
    if (User.accepts(user, password)) return this.logIn(call.client, user as User);
    this.hooks.refused.run({ call, reason: "auth", object: call.args.text(0), userName: name });
    throw WRONG_PASSWORD;
  }

  /** `names` come from a certificate that has been verified. With no such user, the client stays as it was. */
  logInByCertificate(client: Client, names: readonly string[]): void {
    const user = names.map((name) => this.users.get(name)).find((each) => each?.isEnabled);
    if (user) this.logIn(client, user);
    else if (names.length > 0)
      this.hooks.refused.run({ call: client.call, reason: "tls-cert", object: "", userName: names[0] });
  }

  /** With no user, it may do everything. */
  logIn(client: Client, user: User | undefined): void {
    client.user = user;
    client.isAuthenticated = true;
    this.setStranger(client, false);
  }

  private logOut(client: Client): void {
    client.user = this.defaultUser;
    client.isAuthenticated = !this.isRequired;
    this.setStranger(client, this.isRequired && !client.isInternal);
  }

  private setStranger(client: Client, isStranger: boolean): void {
    const { strangers } = this;
    const hadAny = strangers.size > 0;
    client.parserState.unauthenticated = isStranger;
    if (isStranger) strangers.add(client);
    else strangers.delete(client);
    if (strangers.size > 0 !== hadAny) this.engine.dispatcher.setGate(authenticationGate, !hadAny);
  }

  private put(user: User): void {
    this.users.set(user.name, user);
    if (user.isUnrestricted) this.restricted.delete(user.name);
    else this.restricted.set(user.name, user);
  }

  /** Brings the clients and the gates in line with the users. */
  private enforce(): void {
    const { clients, dispatcher } = this.engine;
    const { needsPassword, isEnabled } = this.defaultUser;
    this.isRequired = needsPassword || !isEnabled;
    let isAnyRestricted = this.restricted.size > 0;
    for (const client of clients.values()) {
      const { user } = client;
      if (user === undefined || client.isInternal) continue;
      this.setStranger(client, this.isRequired && !client.isAuthenticated);
      const successor = this.users.get(user.name);
      if (successor === undefined) {
        // It may be in the middle of a transaction, whose rest keeps the old limits.
        isAnyRestricted ||= !user.isUnrestricted;
        this.expel(client);
      } else if (successor !== user) {
        client.user = successor;
        this.hooks.rulesChanged.run(client);
      }
    }
    dispatcher.setGate(this.permissionGate, isAnyRestricted);
  }

  /** A client that is being served in this turn, such as the one that changed the users, still gets its replies. */
  expel(client: Client): void {
    if (client.isQueuedForFlush && !client.waiter && client.transport.backlogBytes === 0) client.closeAfterReply();
    else client.close();
  }
}
