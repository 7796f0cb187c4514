// Floating-point steps that keep what a plain product would round away.

/** What rounding takes from `a * b`, exactly (Dekker's method). */
export function productError(a: number, b: number): number {
  const aHigh = highHalf(a);
  const bHigh = highHalf(b);
  return aHigh * bHigh - a * b + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/** `a * b + c` without rounding the product first. */
export function multiplyAdd(a: number, b: number, c: number): number {
  const product = a * b;
  const sum = product + c;
  const share = sum - product;
  const sumError = product - (sum - share) + (c - share);
  return sum + (sumError + productError(a, b));
}

function highHalf(value: number): number {
  const spread = value * (2 ** 27 + 1);
  return spread - (spread - value);
}
