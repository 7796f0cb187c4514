/** `assembly/kernels.ts` as WebAssembly, in base64. `scripts/build-kernels.js` writes the module. */
export declare const COMPILED_KERNELS: string;
