"""A plugin's declarations, the manifest that follows from them, and the calls that reach them."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar, overload

from .context import Context
from .controller import Children, Controller
from .errors import Invalid
from .host import Host, Refusal
from .kind import Endpoint, Grant, Kind, T
from .objects import Object, group_kind
from .outcome import Outcome
from .patch import json_patch
from .review import Operation, Review, Rule, Verdict
from .schema import decode, encode

Config = TypeVar("Config")
Kinds = Sequence[Kind[Object]]
Options = Mapping[str, Any] | None
Sync = Callable[[T, Context[Config]], Children]
Finalize = Callable[[T, Context[Config]], bool]
Admit = Callable[[T, Review[Config]], None]
Configure = Callable[[Config, dict[str, Any]], None]


class Plugin(Generic[Config]):
    """The object that `src/app.py` names `plugin`.

    `config` is a dataclass, which the plugin's `config` in `trimtab.yaml` is read as.
    """

    @overload
    def __init__(self: "Plugin[None]", name: str, version: str) -> None: ...
    @overload
    def __init__(self, name: str, version: str, config: type[Config]) -> None: ...
    def __init__(self, name: str, version: str, config: Any = None) -> None:
        self.name, self.version, self._config_type = name, version, config
        self._controllers: dict[tuple[str, str], Controller] = {}
        self._rules: list[Rule] = []
        self._reads: list[Kind[Object]] = []
        self._mutations: list[Grant] = []
        self._endpoints: list[Endpoint] = []
        self._fetches = False
        self._configure: Configure[Config] | None = None

    def sync(
        self,
        kind: Kind[T],
        *,
        owns: Kinds = (),
        reads: Kinds = (),
        patches: Sequence[str] = (),
        writes: Sequence[Grant] = (),
        endpoints: Sequence[Endpoint] = (),
        fetches: bool = False,
        every: timedelta | None = None,
        options: Options = None,
    ) -> Callable[[Sync[T, Config]], Sync[T, Config]]:
        """Declares the function that returns, yields or applies the children of each subject.

        An object of a kind in `owns` is deleted once a pass leaves it out. `patches` are the JSON
        pointers within which the function edits its subject. `options` are further keys of the
        manifest's entry in `reconciles`, such as `impersonate`.
        """

        def declare(function: Sync[T, Config]) -> Sync[T, Config]:
            if (kind.group, kind.kind) in self._controllers:
                raise ValueError(f"{kind.kind} has a sync function already")
            controller = Controller(kind, function, owns, writes, patches, every, options or {})
            self._controllers[kind.group, kind.kind] = controller
            self._reads += reads
            self._endpoints += endpoints
            self._fetches |= fetches
            return function

        return declare

    def finalize(self, kind: Kind[T]) -> Callable[[Finalize[T, Config]], Finalize[T, Config]]:
        """Declares the function that cleans up after a subject, and returns True when it is done.

        The subject goes once the writes of that pass have succeeded.
        """

        def declare(function: Finalize[T, Config]) -> Finalize[T, Config]:
            if (kind.group, kind.kind) not in self._controllers:
                raise ValueError(f"declare the sync function of {kind.kind} first")
            self._controllers[kind.group, kind.kind].finalize = function
            return function

        return declare

    def validate(
        self,
        kind: Kind[T],
        *,
        operations: Sequence[Operation] = ("CREATE", "UPDATE"),
        reads: Kinds = (),
        options: Options = None,
    ) -> Callable[[Admit[T, Config]], Admit[T, Config]]:
        """Declares a function that judges objects, after any of this plugin's mutations."""
        return self._admit(kind, operations, reads, False, options)

    def mutate(
        self,
        kind: Kind[T],
        *,
        paths: Sequence[str],
        operations: Sequence[Operation] = ("CREATE",),
        reads: Kinds = (),
        options: Options = None,
    ) -> Callable[[Admit[T, Config]], Admit[T, Config]]:
        """Declares a function that edits objects under admission, within these JSON pointers."""
        self._mutations.append(kind.grant("mutate", paths=paths))
        return self._admit(kind, operations, reads, True, options)

    def on_configure(self, function: Configure[Config]) -> Configure[Config]:
        """Declares a function that may edit the manifest, or raise `Invalid` at the config."""
        self._configure = function
        return function

    def configure(self, settings: Any) -> tuple[Config, dict[str, Any]]:
        """Returns the configuration and the manifest."""
        if self._config_type is None and settings:
            raise Invalid("config: this plugin takes none")
        config = self._config_type and decode(self._config_type, settings, "config", strict=True)
        manifest = self._manifest()
        if self._configure:
            self._configure(config, manifest)
        return config, manifest

    def reconcile(
        self,
        host: Host,
        config: Config,
        now: datetime,
        subject: Mapping[str, Any],
        leaving: bool,
        refusals: Sequence[Refusal],
    ) -> Outcome:
        controller = self._controllers[group_kind(subject)]
        typed = controller.kind.read(subject)
        ctx = Context(host, config, now, typed, refusals, controller.kinds())
        controller.run(typed, ctx, leaving)
        ctx.outcome.steps = [step for step in ctx.outcome.steps if step]
        return ctx.outcome

    def admit(
        self, host: Host, config: Config, now: datetime, request: Mapping[str, Any]
    ) -> Verdict:
        verdict, given = Verdict(), request.get("object")
        current = given or request["oldObject"]
        for rule in sorted(self._rules, key=lambda rule: not rule.mutates):
            if rule.matches({**request, "object": current}):
                typed = rule.kind.read(encode(current))
                function: Callable[..., object] = rule.function
                answer = function(typed, Review(host, config, now, request, rule.name, verdict))
                if answer is not None and answer is not typed:
                    raise TypeError(
                        f"{rule.name} must return nothing: call `review.deny`, or edit the object"
                    )
                current = typed.to_json() if rule.mutates else current
        verdict.patch = list(json_patch(given, current)) if given else []
        return verdict

    def _admit(
        self,
        kind: Kind[T],
        operations: Sequence[Operation],
        reads: Kinds,
        mutates: bool,
        options: Options,
    ) -> Callable[[Admit[T, Config]], Admit[T, Config]]:
        def declare(function: Admit[T, Config]) -> Admit[T, Config]:
            name = function.__name__.replace("_", "-")
            self._rules.append(Rule(name, kind, operations, function, mutates, options or {}))
            self._reads += reads
            return function

        return declare

    def _manifest(self) -> dict[str, Any]:
        controllers = self._controllers.values()
        grants = [grant for it in controllers for grant in it.grants()] + self._mutations
        kinds = [kind for it in controllers for kind in it.kinds()]
        kinds += [rule.kind for rule in self._rules] + self._reads
        lists = {
            "reconciles": [controller.subjects() for controller in controllers],
            "admits": [rule.admits() for rule in self._rules],
            "reads": [kind.entry() for kind in self._reads],
            "writes": [grant.entry() for grant in grants],
            "endpoints": encode(self._endpoints),
            "crds": [kind.crd for kind in kinds if kind.crd],
        }
        manifest = {"manifestVersion": 1, "name": self.name, "version": self.version}
        unique = {key: without_repeats(entries) for key, entries in lists.items()}
        return manifest | unique | {"fetches": self._fetches}


def without_repeats(entries: list[Any]) -> list[Any]:
    return [entry for index, entry in enumerate(entries) if entry not in entries[:index]]
