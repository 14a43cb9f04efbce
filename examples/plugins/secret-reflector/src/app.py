"""Copies each Secret in the namespace `vault` to the namespaces that its annotation names."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from trimtab import Context, Object, Plugin
from trimtab.kinds import Namespace, Secret

# Whoever may write a source decides where it goes, so sources have a namespace of their own.
SOURCES = Secret.within(namespaces=["vault"])
COPIES = Secret.within(namespaces=["*"])

plugin = Plugin("secret-reflector", "0.1.0")


@plugin.sync(SOURCES, owns=[COPIES], reads=[SOURCES, Namespace])
def reflect(source: Object, ctx: Context[None]) -> Iterator[Object]:
    patterns = source.annotations.get("example.com/reflect-to", "").replace(",", " ").split()
    for namespace in ctx.find(Namespace) if patterns else []:
        is_named = any(fnmatchcase(namespace.name, pattern) for pattern in patterns)
        if is_named and namespace.name != source.namespace and not namespace.deleting:
            content = {key: source[key] for key in ("type", "data") if key in source}
            yield Secret(source.name, namespace.name, **content)
