"""A likely mistake is an error that names it, and never a wrong result."""

from dataclasses import dataclass
from datetime import timedelta

import pytest
from trimtab import CustomKind, Plugin, Schema
from trimtab.schema import schema_of
from trimtab.testing import Harness


@dataclass
class Fields:
    note: str | None = None


Loan = CustomKind("a.example/v1", "Loan", Fields, Fields)
LOAN = {"apiVersion": "a.example/v1", "kind": "Loan", "metadata": {"name": "a", "namespace": "b"}}


def harness(function):
    plugin = Plugin("a", "1")
    for declare in (plugin.sync, plugin.finalize, plugin.validate):
        declare(Loan)(function)
    return Harness(plugin)


@pytest.mark.parametrize("status", ["True", "False", "Unknown"])
def test_a_condition_takes_the_status_of_another(status):
    outcome = harness(lambda _, ctx: ctx.condition("Up", status, "Copied")).reconcile(LOAN)
    assert outcome.actions("merge-patch")[0]["body"]["status"]["conditions"][0]["status"] == status
    with pytest.raises(ValueError, match="merge-patch"):
        outcome.actions("patch")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda _, ctx: ctx.condition("Up", "no", "Down"), "True, False, None"),
        (lambda _, ctx: ctx.after(30), "needs a timedelta"),
        (lambda loan, _: setattr(loan.status, "notes", "a"), "has no field `notes`"),
    ],
)
def test_a_mistaken_sync_fails(function, cause):
    with pytest.raises(Exception, match=cause):
        harness(function).reconcile(LOAN)


def test_a_validator_that_answers_and_a_finalizer_that_does_not_both_fail():
    with pytest.raises(TypeError, match="review.deny"):
        harness(lambda *_: False).admit(LOAN)
    with pytest.raises(TypeError, match="must return True"):
        harness(lambda *_: None).reconcile(LOAN, leaving=True)


def test_a_schema_names_the_keyword_or_the_field_at_fault():
    @dataclass
    class Spec:
        term: timedelta

    with pytest.raises(TypeError, match="the nearest is `minLength`"):
        Schema(min_length=1)
    with pytest.raises(TypeError, match="Spec.term: "):
        schema_of(Spec)
