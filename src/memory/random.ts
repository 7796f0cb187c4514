/** A seeded generator (sfc32) for sampling. Not for secrets. */
export class Random {
  private a = 0;
  private b = 0;
  private c = 0x6d2b79f5;
  private counter = 1;

  constructor(seed0: number, seed1: number) {
    this.a = seed0 | 0;
    this.b = seed1 | 0;
    for (let round = 0; round < 16; round++) this.int32();
  }

  int32(): number {
    const result = (this.a + this.b + this.counter) | 0;
    this.counter = (this.counter + 1) | 0;
    this.a = this.b ^ (this.b >>> 9);
    this.b = (this.c + (this.c << 3)) | 0;
    this.c = (((this.c << 21) | (this.c >>> 11)) + result) | 0;
    return result;
  }

  /** In [0, 1). */
  fraction(): number {
    return (this.int32() >>> 0) / 2 ** 32;
  }

  /** An integer in [0, limit). */
  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }
}
