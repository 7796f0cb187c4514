/** A seeded generator (a Weyl sequence through a 32-bit mixer): the same seed gives the same choices. */
export class Random {
  private state: number;

  constructor(readonly seed: number) {
    this.state = Math.imul(seed, 0x2c1b3c6d);
  }

  /** From 0 up to, but not including, 1. */
  float(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  /** From `min` to `max`, both included. */
  int(min: number, max: number): number {
    return min + Math.floor(this.float() * (max - min + 1));
  }

  chance(probability: number): boolean {
    return this.float() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)];
  }

  /** From `min` to `max` results of `make`. */
  many<T>(min: number, max: number, make: () => T): T[] {
    return Array.from({ length: this.int(min, max) }, make);
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.int(0, rest.length - 1), 1)[0]);
  }

  /** Any bytes, as a latin1 string. */
  bytes(length: number): string {
    return Buffer.from(Array.from({ length }, () => this.int(0, 255))).toString("latin1");
  }
}
