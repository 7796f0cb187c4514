// The command boxes of open pages, each with a connection of its own.
import type { Command } from "../client/connection.ts";
import { describeError, Failure } from "../client/failure.ts";
import { formatReadable } from "../client/format.ts";
import { isEndless, questionBefore, Session } from "../client/session.ts";
import { addressOf, type Target } from "../client/target.ts";
import { toBytes } from "../client/text.ts";
import { splitCommand } from "../client/words.ts";
import type { RequestOf, ResultOf } from "./protocol.ts";
import type { Servers } from "./servers.ts";

/** A page ends its session as it closes. This bounds those of pages that could not. */
const MAX_SESSIONS = 32;
const MAX_OUTPUT_LENGTH = 200_000;

const QUESTIONS: [RegExp, (address: string) => string][] = [
  [/^shutdown(?! abort)( |$)/i, (address) => `Shut down ${address}?`],
  [/^(replica|slave)of (?!no one$)/i, (address) => `Replace all the data of ${address} with another server's?`],
  [/^cluster reset( |$)/i, (address) => `Make ${address} forget its cluster?`],
  [/^function flush( |$)/i, (address) => `Delete all functions of ${address}?`],
  [/^ft\.(dropindex .* dd$|drop (?!.* keepdocs$))/is, () => "Delete the index and all its documents?"],
];

function questionFor(command: Command, target: Target): string | undefined {
  const line = command.join(" ");
  return questionBefore(command, target) ?? QUESTIONS.find(([pattern]) => pattern.test(line))?.[1](addressOf(target));
}

function shortened(output: string): string {
  if (output.length <= MAX_OUTPUT_LENGTH) return output;
  const start = output.slice(0, MAX_OUTPUT_LENGTH).replace(/\p{Surrogate}$/u, "");
  return `${start}\n… Cut short. "merzdb cli" shows all of it.`;
}

export class CommandSessions {
  /** Least recently used first. */
  private readonly sessions = new Map<string, Session>();

  constructor(private readonly servers: Servers) {}

  async run(request: RequestOf<"run">, abandoned: AbortSignal): Promise<ResultOf<"run">> {
    const command = splitCommand(toBytes(request.line));
    if (command.length === 0) throw new Failure("There is no command on this line.");
    if (isEndless(command)) throw new Failure("Subscriptions and MONITOR are on the Live page.");
    const session = this.take(request);
    const question = questionFor(command, session.target);
    if (question !== undefined && request.isConfirmed !== true) return { question };
    const stop = (): void => session.close();
    abandoned.addEventListener("abort", stop);
    try {
      const frames: string[] = [];
      const reply = await session.run(command, (frame) => frames.push(formatReadable(frame, command)));
      return { prompt: session.prompt, output: shortened(frames.join("\n")), isError: reply instanceof Error };
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const output = describeError(error) + (await this.leaveFailedNode(session, abandoned.aborted));
      return { prompt: session.prompt, output, isError: true };
    } finally {
      abandoned.removeEventListener("abort", stop);
    }
  }

  prompt(request: RequestOf<"prompt">): string {
    return (this.sessions.get(request.session) ?? new Session(this.servers.targetOf(request), true)).prompt;
  }

  end(name: string): void {
    this.sessions.get(name)?.close();
    this.sessions.delete(name);
  }

  close(): void {
    for (const name of this.sessions.keys()) this.end(name);
  }

  /** The command is not tried again, since one without a key would act on another node than the prompt named. */
  private async leaveFailedNode(session: Session, wasStopped: boolean): Promise<string> {
    const failed = session.target;
    const cluster = await this.servers.survey().catch(() => null);
    const { host, port, socketPath } = this.servers.targetOf({ db: failed.db });
    const next = { ...failed, host, port, socketPath };
    if (!cluster || session.isConnected || addressOf(next) === addressOf(failed)) return "";
    if (
      wasStopped &&
      cluster.nodes.every(({ address, state }) => address !== addressOf(failed) || state === "connected")
    )
      return "";
    session.target = next;
    return `\nThe next command goes to ${addressOf(next)}.`;
  }

  private take(request: RequestOf<"run">): Session {
    const session = this.sessions.get(request.session) ?? new Session(this.servers.targetOf(request), true);
    session.locate = (address, from) => this.servers.locate(address, from);
    this.sessions.delete(request.session);
    this.sessions.set(request.session, session);
    for (const old of [...this.sessions.keys()].slice(0, -MAX_SESSIONS)) this.end(old);
    return session;
  }
}
