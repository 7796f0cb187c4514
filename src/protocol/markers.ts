/** The first byte of each RESP type. An enum, because the build inlines its values. */
export enum Marker {
  status = 0x2b, // +
  error = 0x2d, // -
  integer = 0x3a, // :
  bulk = 0x24, // $
  array = 0x2a, // *
  null = 0x5f, // _
  boolean = 0x23, // #
  double = 0x2c, // ,
  bigNumber = 0x28, // (
  verbatim = 0x3d, // =
  map = 0x25, // %
  set = 0x7e, // ~
  push = 0x3e, // >
  blobError = 0x21, // !
  attribute = 0x7c, // |
}

/** A marker, one digit and CRLF. */
export const SHORT_HEADER_BYTES = 4;
