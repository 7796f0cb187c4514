/** For a library that checks `instanceof Uint8Array`. Under jsdom a Buffer is none. */
export const plainBytes = ({ buffer, byteOffset, byteLength }: Uint8Array): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);
