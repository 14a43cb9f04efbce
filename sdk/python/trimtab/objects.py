"""Kubernetes objects, as dictionaries with a few shortcuts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Generic, NoReturn, TypeVar

from .patch import merge, merge_diff
from .schema import decode, encode, fields_of

Spec = TypeVar("Spec")
Status = TypeVar("Status")


class ReadOnly(dict[str, str]):
    """A copy of an object's labels or annotations, in which an edit would be lost."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            '`labels` and `annotations` only read: edit `obj["metadata"]`, as in '
            '`obj["metadata"].setdefault("labels", {})[key] = value`'
        )

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


class Object(dict[str, Any]):
    """An object's JSON. The shortcuts only read; edit it as the dictionary that it is."""

    @property
    def name(self) -> str:
        return str(self["metadata"].get("name", ""))

    @property
    def namespace(self) -> str | None:
        return self["metadata"].get("namespace") or None

    @property
    def labels(self) -> Mapping[str, str]:
        return ReadOnly(self["metadata"].get("labels") or {})

    @property
    def annotations(self) -> Mapping[str, str]:
        return ReadOnly(self["metadata"].get("annotations") or {})

    @property
    def deleting(self) -> bool:
        return self["metadata"].get("deletionTimestamp") is not None

    def to_json(self) -> dict[str, Any]:
        """Returns a plain copy, with every edit so far."""
        plain: dict[str, Any] = encode(self)
        return plain


class Resource(Object, Generic[Spec, Status]):
    """An object of a `CustomKind`, whose `spec` and `status` are that kind's dataclasses."""

    def __init__(self, json: Mapping[str, Any], spec: type[Spec], status: type[Status]) -> None:
        super().__init__(json)
        self._spec_type: Any = spec
        self._status_type: Any = status

    @cached_property
    def spec(self) -> Spec:
        spec: Spec = decode(self._spec_type, self.get("spec") or {}, "spec")
        self._spec_as_read = encode(spec)
        return spec

    @cached_property
    def status(self) -> Status:
        status: Status = decode(self._status_type, self.get("status") or {}, "status")
        return status

    def to_json(self) -> dict[str, Any]:
        plain = super().to_json()
        if "spec" in vars(self):
            as_read = vars(self).get("_spec_as_read", plain.get("spec", {}))
            if changes := merge_diff(as_read, encode(self.spec)):
                merge(plain.setdefault("spec", {}), changes)
        if "status" in vars(self):
            typed = fields_of(self._status_type)
            known = {field.name for field, _ in typed.values()}
            if unknown := getattr(self.status, "__dict__", {}).keys() - known:
                raise AttributeError(f"{self._status_type.__name__} has no field `{min(unknown)}`")
            untyped = {k: v for k, v in (plain.get("status") or {}).items() if k not in typed}
            plain["status"] = untyped | encode(self.status)
        return plain


def reference(target: Mapping[str, Any]) -> dict[str, Any]:
    metadata = target["metadata"]
    names = {"namespace": metadata.get("namespace") or None, "name": metadata["name"]}
    return {"apiVersion": target["apiVersion"], "kind": target["kind"], **names}


def group_kind(target: Mapping[str, Any]) -> tuple[str, str]:
    return target["apiVersion"].rpartition("/")[0], target["kind"]
