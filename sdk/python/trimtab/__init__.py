"""Write a trimtab plugin: declare a `Plugin`, and give it a function for each kind of subject."""

from .context import Context
from .errors import Denied, Invalid, InvalidQuery, ReadError, Unavailable, UnknownKind
from .host import Artifact, Blob, KindInfo, Refusal, Response
from .kind import CustomKind, Endpoint, Grant, Kind
from .objects import Object, Resource
from .outcome import KeyPair, Text
from .plugin import Plugin
from .review import Review
from .schema import Schema

__all__ = [
    "Artifact",
    "Blob",
    "Context",
    "CustomKind",
    "Denied",
    "Endpoint",
    "Grant",
    "Invalid",
    "InvalidQuery",
    "KeyPair",
    "Kind",
    "KindInfo",
    "Object",
    "Plugin",
    "ReadError",
    "Refusal",
    "Resource",
    "Response",
    "Review",
    "Schema",
    "Text",
    "Unavailable",
    "UnknownKind",
]
