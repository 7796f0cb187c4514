// The REST API within the process, through the web's Request and Response.
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { RestApi } from "../http/api.ts";
import type { Requester } from "../http/exchange.ts";
import type { Block } from "../memory/block.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { LOCAL_ADDRESS } from "./connection.ts";
import { LocalClients } from "./local-clients.ts";

class LocalRequester implements Requester {
  readonly address = LOCAL_ADDRESS;
  readonly localAddress = LOCAL_ADDRESS;
  private client: Client | undefined = undefined;
  private stream: ReadableStreamDefaultController<Uint8Array> | undefined = undefined;
  private isOver = false;

  constructor(
    private readonly request: Request,
    private readonly resolve: (response: Response) => void,
    private readonly reject: (reason: unknown) => void,
  ) {
    request.signal.addEventListener("abort", this.onAbort);
  }

  get backlogBytes(): number {
    return Math.max(0, -(this.stream?.desiredSize ?? 0));
  }

  adopt(client: Client): void {
    this.client = client;
    if (this.isOver) client.close();
  }

  submit(client: Client, block: Block, length: number): void {
    client.engine.service(LocalClients).receive(client, block, length, false);
  }

  respond(status: number, contentType: string, { block, length }: ByteBuilder, isLast: boolean): void {
    if (this.isOver) return;
    const bytes = new Uint8Array(block.bytes.subarray(0, length));
    const isHead = this.request.method === "HEAD";
    if (isHead && !isLast) return;
    if (this.stream === undefined) {
      const headers = { "Content-Type": contentType, "Cache-Control": "no-store" };
      this.resolve(new Response(isHead ? null : isLast ? bytes : this.openStream(), { status, headers }));
    }
    this.stream?.enqueue(bytes);
    if (!isLast) return;
    this.stream?.close();
    this.end();
  }

  /** As `fetch` fails when its connection is lost. */
  abort(): void {
    this.fail(new TypeError("fetch failed", { cause: new Error("The connection is closed") }));
  }

  fail(reason: unknown): void {
    if (this.isOver) return;
    this.stream?.error(reason);
    this.reject(reason);
    this.leave();
  }

  private readonly onAbort = (): void => this.fail(this.request.signal.reason);

  private openStream(): ReadableStream<Uint8Array> {
    return new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.stream = controller;
        },
        pull: () => this.client?.wake(),
        cancel: () => this.leave(),
      },
      { highWaterMark: 0, size: (chunk) => chunk.length },
    );
  }

  private leave(): void {
    this.end();
    this.client?.close();
  }

  private end(): void {
    this.isOver = true;
    this.request.signal.removeEventListener("abort", this.onAbort);
  }
}

async function serve(api: RestApi, request: Request, requester: LocalRequester): Promise<void> {
  const { method, url, headers } = request;
  try {
    // `URL.search` would drop a lone "?".
    const target = url.replace(/^[^/]*\/\/[^/]*|#.*/g, "");
    const accepted = api.accept(method, target, Object.fromEntries(headers));
    // Firefox has no `Request.body`.
    const body = request.body === undefined ? (await request.blob()).stream() : request.body;
    for (const reader = body?.getReader(); reader; ) {
      const chunk = await reader.read().catch((error) => requester.fail(error));
      if (chunk === undefined) return;
      if (chunk.done) break;
      api.addToBody(accepted, chunk.value);
    }
    api.run(accepted, requester);
  } catch (error) {
    api.refuse(error, requester);
  }
}

/** @internal */
export function answer(engine: Engine, request: Request): Promise<Response> {
  return new Promise((resolve, reject) => {
    request.signal.throwIfAborted();
    void serve(engine.service(RestApi), request, new LocalRequester(request, resolve, reject));
  });
}
