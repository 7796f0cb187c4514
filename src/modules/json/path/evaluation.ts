import { ByteBuilder } from "../../../memory/builder.ts";
import type { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Meter } from "../value/equality.ts";
import { closeContainer, openContainer, Tag } from "../value/format.ts";
import { appendName } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { appendFloat, appendInteger, type Integer } from "../value/numbers.ts";
import { appendString } from "../value/strings.ts";

/** Several values: the matches of a path, or else what `keys` or `append` has made. */
export class NodeList {
  constructor(
    readonly nodes: JsonNode[],
    readonly isComputed: boolean,
  ) {}
}

/** Undefined is what Redis's manual calls Nothing. */
export type Operand = JsonNode | NodeList | undefined;
export type Expression = (current: JsonNode, evaluation: Evaluation) => Operand;
export type Test = (current: JsonNode, evaluation: Evaluation) => boolean;

const BASE_STEPS = 20_000_000;
const STEPS_PER_STORED_BYTE = 16;
/** Matches and the containers around them are objects on V8's heap, which must not run out. */
const MAX_HELD_NODES = 2_000_000;
/** A `$` in a filter walks down again while the walk around it is still on the stack. This bounds their levels in all. */
const MAX_WALKED_LEVELS = 512;
const TOO_NESTED = new ReplyError("ERR the path's filters nest too deeply for a document of this depth");
const TOO_COSTLY = new ReplyError("ERR the path takes too many steps for a document of this size");
const TOO_MANY_MATCHES = new ReplyError("ERR the path matches too many values");
const COMPUTED_BLOCK_BYTES = 8192;

/** One run of a path over one document. It bounds the work, which unions and nested scans could make exponential. */
export class Evaluation implements Meter {
  private stepsLeft: number;
  private heldCount = 0;
  private rememberedCount = 0;
  private walkedLevels = 0;
  private computed: ByteBuilder | undefined = undefined;
  private remembered: Map<Expression, Operand> | undefined = undefined;

  /** A write that is replayed must succeed as it did at first, so it is not limited. */
  constructor(
    readonly root: JsonNode,
    isLimited: boolean,
  ) {
    this.stepsLeft = isLimited ? BASE_STEPS + STEPS_PER_STORED_BYTE * (root.tree?.sizeBytes ?? 0) : Infinity;
  }

  spend(steps: number): void {
    this.stepsLeft -= steps;
    if (this.stepsLeft < 0) throw TOO_COSTLY;
  }

  /** Adds to a list of values. */
  hold(nodes: JsonNode[], node: JsonNode): void {
    nodes.push(node);
    this.heldCount++;
    for (let above = node.parent; above?.isHeld === false; above = above.parent) {
      above.isHeld = true;
      this.heldCount++;
    }
    if (this.heldCount + this.rememberedCount > MAX_HELD_NODES) throw TOO_MANY_MATCHES;
    this.spend(1);
  }

  /** Runs a filter, whose lists then no longer count. */
  passes(test: Test, node: JsonNode): boolean {
    const { heldCount } = this;
    const result = test(node, this);
    this.heldCount = heldCount;
    return result;
  }

  /** The value of an expression at the root, worked out once. `current` is where the filter that asks for it stands. */
  once(expression: Expression, current: JsonNode): Operand {
    this.remembered ??= new Map();
    if (!this.remembered.has(expression)) {
      const { heldCount, walkedLevels } = this;
      this.walkedLevels += current.depth;
      if (this.walkedLevels > MAX_WALKED_LEVELS) throw TOO_NESTED;
      this.remembered.set(expression, expression(this.root, this));
      this.walkedLevels = walkedLevels;
      this.rememberedCount += this.heldCount - heldCount;
      this.heldCount = heldCount;
    }
    return this.remembered.get(expression);
  }

  integer(value: Integer): JsonNode {
    return this.compute((output) => appendInteger(output, value));
  }

  float(value: number): JsonNode | undefined {
    return Number.isFinite(value) ? this.compute((output) => appendFloat(output, value)) : undefined;
  }

  string(text: Bytes): JsonNode {
    return this.compute((output) => appendString(output, text));
  }

  array(nodes: readonly JsonNode[]): JsonNode {
    return this.compute((output) => {
      const opened = openContainer(output, Tag.array);
      for (const node of nodes) this.appendFlat(output, node);
      closeContainer(output, opened);
    });
  }

  /** Earlier results keep the block that they were written in. */
  private compute(append: (output: ByteBuilder) => void): JsonNode {
    if (this.computed === undefined || this.computed.length > COMPUTED_BLOCK_BYTES) this.computed = new ByteBuilder();
    const at = this.computed.length;
    append(this.computed);
    this.spend(2 + ((this.computed.length - at) >> 3));
    return JsonNode.flat(this.computed.block, at);
  }

  private appendFlat(output: ByteBuilder, node: JsonNode): void {
    this.spend(1 + ((node.kind === "string" ? node.string().length : node.end - node.at) >> 3));
    if (!node.isPaged) return output.append(node.block, node.at, node.end - node.at);
    if (!node.isContainer) return appendString(output, node.string());
    const opened = openContainer(output, node.kind === "array" ? Tag.array : Tag.object);
    for (let child = node.child(0); child; child = child.next()) {
      if (node.kind === "object") appendName(output, child.name(), Infinity);
      this.appendFlat(output, child);
    }
    closeContainer(output, opened);
  }
}
