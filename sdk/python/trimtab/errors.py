"""The exceptions of the contract. Any but `Invalid` fails the call, which is tried again."""


class Invalid(Exception):
    """The subject or the configuration is wrong, so trying again is no use until it changes."""


class ReadError(Exception):
    """A read has no answer. Never treat this as "none"."""


class Denied(ReadError):
    """The read is wider than the plugin's grants."""


class UnknownKind(ReadError):
    """The kind is not served. The host calls again if it appears."""


class InvalidQuery(ReadError):
    """A selector, a path or a URL is malformed."""


class Unavailable(ReadError):
    """The answer might be incomplete, or is still being fetched."""
