/** The errors of the contract. Any but `Invalid` fails the call, which is tried again. */

/** The subject or the configuration is wrong, so trying again is no use until it changes. */
export class Invalid extends Error {
  override name = "Invalid";
}

/** A read has no answer. Never treat this as "none". */
export class ReadError extends Error {}

/** The read is wider than the plugin's grants. */
export class Denied extends ReadError {
  override name = "Denied";
}

/** The kind is not served. The host calls again if it appears. */
export class UnknownKind extends ReadError {
  override name = "UnknownKind";
}

/** A selector, a path or a URL is malformed. */
export class InvalidQuery extends ReadError {
  override name = "InvalidQuery";
}

/** The answer might be incomplete, or is still being fetched. */
export class Unavailable extends ReadError {
  override name = "Unavailable";
}
