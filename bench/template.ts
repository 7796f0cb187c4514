// A request template is a command whose arguments hold slots: runs of digits that change with every request.
// A slot has a fixed width, so requests are encoded once and patched in place.
import { type Command, toText } from "../test/support/resp.ts";

const KEY_DIGITS = 9;
const ZERO = 0x30;
const SLOT = /<(random|sequence|shuffled|again):(\d+):(\d+):(\d+)>/g;

const slot = (order: string, count: number, first = 0, width = KEY_DIGITS): string =>
  `<${order}:${count}:${first}:${width}>`;

/** Nine digits below `count`, at random: `key:${random(1e6)}`. */
export const random = (count: number): string => slot("random", count);

/** Nine digits that count from 0 to `count - 1`, and then start again. */
export const sequence = (count: number): string => slot("sequence", count);

/** Each number of `sequence` once, in a scattered order. */
export const shuffled = (count: number): string => slot("shuffled", count);

/** The same nine digits as the slot before it. */
export const again = (): string => slot("again", 1);

/** A random integer without leading zeros, as Redis wants for a number. Both ends must be equally long. */
export function between(min: number, max: number): string {
  if (`${min}`.length !== `${max}`.length) throw new Error(`${min} and ${max} differ in length`);
  return slot("random", max - min + 1, min, `${max}`.length);
}

const greatestCommonDivisor = (a: number, b: number): number => (b === 0 ? a : greatestCommonDivisor(b, a % b));

/** A step near the golden section that visits every number below `count`. */
function scatteringStep(count: number): number {
  let step = Math.ceil(count * 0.618034);
  while (greatestCommonDivisor(step, count) !== 1) step++;
  return step;
}

/** The numbers of one slot, shared by all connections. */
class Numbers {
  private position = 0;
  private readonly step: number;
  private readonly isRandom: boolean;
  private readonly repeats: boolean;

  constructor(
    order: string,
    private readonly count: number,
    private readonly first: number,
    readonly width: number,
  ) {
    if (count < 1 || first + count > 10 ** KEY_DIGITS) throw new Error(`A slot holds 1 to ${KEY_DIGITS} digits`);
    this.isRandom = order === "random";
    this.repeats = order === "again";
    this.step = order === "shuffled" ? scatteringStep(count) : 1;
  }

  next(previous: number): number {
    if (this.isRandom) return this.first + ((Math.random() * this.count) | 0);
    if (this.repeats) return previous;
    const { position } = this;
    this.position = (position + this.step) % this.count;
    return position;
  }
}

/** Requests that are sent together, such as MULTI to EXEC, encoded. */
export class Template {
  readonly slots: { end: number; numbers: Numbers }[] = [];
  readonly requestCount: number;
  bytes = "";

  constructor(requests: readonly Command[]) {
    this.requestCount = requests.length;
    for (const request of requests) {
      this.bytes += `*${request.length}\r\n`;
      for (const argument of request) this.addArgument(toText(argument));
    }
  }

  private addArgument(argument: string): void {
    const text = argument.replace(SLOT, (_slot, _order, _count, _first, width) => "0".repeat(Number(width)));
    this.bytes += `$${text.length}\r\n`;
    let shift = this.bytes.length;
    for (const match of argument.matchAll(SLOT)) {
      const numbers = new Numbers(match[1], Number(match[2]), Number(match[3]), Number(match[4]));
      this.slots.push({ end: shift + match.index + numbers.width, numbers });
      shift += numbers.width - match[0].length;
    }
    this.bytes += `${text}\r\n`;
  }
}

/** One write: a pipeline of templates. */
export class Batch {
  readonly bytes: Buffer;
  readonly requestCount: number;
  private readonly slotEnds: number[] = [];
  private readonly slotNumbers: Numbers[] = [];

  constructor(readonly templates: readonly Template[]) {
    this.bytes = Buffer.from(templates.map(({ bytes }) => bytes).join(""), "latin1");
    this.requestCount = templates.reduce((sum, { requestCount }) => sum + requestCount, 0);
    let offset = 0;
    for (const { slots, bytes } of templates) {
      this.slotEnds.push(...slots.map(({ end }) => offset + end));
      this.slotNumbers.push(...slots.map(({ numbers }) => numbers));
      offset += bytes.length;
    }
  }

  /** Puts new numbers in every slot. */
  patch(): void {
    const { bytes, slotEnds, slotNumbers } = this;
    let number = 0;
    for (let index = 0; index < slotEnds.length; index++) {
      const numbers = slotNumbers[index];
      number = numbers.next(number) | 0;
      const start = slotEnds[index] - numbers.width;
      for (let at = slotEnds[index] - 1, rest = number; at >= start; at--) {
        const tens = (rest / 10) | 0;
        bytes[at] = ZERO + rest - tens * 10;
        rest = tens;
      }
    }
  }
}
