/** How two vectors are compared. The AssemblyScript in `assembly` reads this file too. */
export enum Kernel {
  float32Product,
  float32Squares,
  float64Product,
  float64Squares,
  float16Product,
  float16Squares,
  bfloat16Product,
  bfloat16Squares,
  int8Product,
  int8Squares,
  uint8Product,
  uint8Squares,
  /** Cosine distance of int8 components that are never -128. */
  quantized,
  /** The share of bits that differ. */
  bits,
}
