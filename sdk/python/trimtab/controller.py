"""What follows from a `sync` declaration: its grants, pruning, status and finalizer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from .conditions import conditions_of, set_condition
from .context import Context, Json
from .errors import UnknownKind
from .kind import Grant, Kind
from .objects import Object
from .schema import encode

Children = Json | Iterable[Json] | None
READY = "Ready"
# The host and the SDK turn Ready False for these reasons, which a good pass outdates.
FAILURE_REASONS = ("PluginFailed", "WriteRefused")


@dataclass
class Controller:
    kind: Kind[Object]
    sync: Callable[[Any, Context[Any]], Children]
    owns: Sequence[Kind[Object]]
    writes: Sequence[Grant]
    patches: Sequence[str]
    every: timedelta | None
    options: Json
    finalize: Callable[[Any, Context[Any]], bool] | None = None

    def kinds(self) -> list[Kind[Object]]:
        return [self.kind, *self.owns, *(grant.kind for grant in self.writes)]

    def subjects(self) -> dict[str, Any]:
        entry = self.kind.entry() | {"version": self.kind.version}
        if self.needs_finalizer():
            entry["finalizer"] = True
        if self.kind.crd:
            entry["failureCondition"] = READY
        return entry | dict(self.options)

    def grants(self) -> list[Grant]:
        paths = [*self.patches, *(["/status"] if self.kind.crd else [])]
        of_subject = [self.kind.grant("patch", paths=paths)] if paths else []
        return [*(kind.grant("apply", "delete") for kind in self.owns), *self.writes, *of_subject]

    def needs_finalizer(self) -> bool:
        """Garbage collection misses what is elsewhere, and a subject that leaves its selector."""
        is_elsewhere = any("namespaces" in kind.limits for kind in self.owns)
        may_leave = "selector" in self.kind.limits and bool(self.owns)
        return bool(self.finalize) or may_leave or (self.kind.namespaced and is_elsewhere)

    def run(self, subject: Object, ctx: Context[Any], leaving: bool) -> None:
        if self.kind.crd:
            status = subject.get("status") or {}
            if conditions := conditions_of(subject):
                status["conditions"] = [it for it in conditions if not is_failure(it)]
        if not leaving:
            self.reconcile(subject, ctx)
        elif self.is_finalized(subject, ctx):
            self.prune(ctx, spare_dependents=subject.deleting)
            ctx.outcome.finalizer = "release"
        if self.kind.crd and not ctx._has_saved:
            report_refusals(subject, ctx)
        ctx.then()
        edited = ctx._edited()
        if self.kind.crd and not leaving:
            generation = {"observedGeneration": subject["metadata"].get("generation")}
            edited["status"] = (edited.get("status") or {}) | generation
        ctx._store(edited)

    def is_finalized(self, subject: Object, ctx: Context[Any]) -> bool:
        is_done = self.finalize is None or self.finalize(subject, ctx)
        if is_done is None:
            raise TypeError("a finalize function must return True once it is done, and else False")
        return is_done

    def reconcile(self, subject: Object, ctx: Context[Any]) -> None:
        children = self.sync(subject, ctx)
        for child in [children] if isinstance(children, Mapping) else children or []:
            ctx.apply(child)
        if self.every:
            ctx.after(self.every)
        kept = self.prune(ctx, spare_dependents=False)
        if self.needs_finalizer():
            made = [it["object"] for it in ctx.outcome.actions("apply")]
            made += [it["object"] for it in ctx.outcome.actions("create")]
            may_leave = "selector" in self.kind.limits
            held = any(may_leave or ctx._ownership_of(it) == "tracked" for it in made + kept)
            ctx.outcome.finalizer = "hold" if self.finalize or held else "release"

    def prune(self, ctx: Context[Any], spare_dependents: bool) -> list[Object]:
        """Deletes, in a step of its own, what the pass has not named. Returns what it has named."""
        ctx.then()
        kept = []
        for kind in self.owns:
            try:
                owned = ctx.owned(kind)
            except UnknownKind:
                # An optional kind that is not installed has no objects.
                continue
            for child in owned:
                if ctx._key(child) in ctx._wanted:
                    kept.append(child)
                elif not child.deleting and not (
                    spare_dependents and ctx._ownership_of(child) == "dependent"
                ):
                    ctx.delete(child)
        return kept


def is_failure(condition: Json) -> bool:
    return condition["type"] == READY and condition.get("reason") in FAILURE_REASONS


def report_refusals(subject: Object, ctx: Context[Any]) -> None:
    """A refusal keeps the last step from setting the status, so the first step reports it."""
    itself = (subject["kind"], subject.name)
    refusal = next((it for it in ctx.refusals if (it.kind, it.name) != itself), None)
    if refusal is None:
        return
    message = f"{refusal.kind} {refusal.name}: {refusal.reason}: {refusal.message}"
    condition = {"type": READY, "status": "False", "reason": "WriteRefused", "message": message}
    edited = encode(ctx._stored)
    set_condition(edited, ctx._stored, condition, ctx.now)
    later, ctx.outcome.steps = ctx.outcome.steps[1:], ctx.outcome.steps[:1]
    ctx._store(edited)
    ctx.outcome.steps += later
