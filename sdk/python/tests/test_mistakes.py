"""A likely mistake is an error that names it, and never a wrong result."""

import operator
from dataclasses import dataclass
from datetime import timedelta

import pytest
from trimtab import CustomKind, Plugin, Schema
from trimtab.guest.stack import describe
from trimtab.kinds import ConfigMap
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
        (lambda _, ctx: ctx.condition("Up", True, "all is well"), "one CamelCase word"),
        (lambda *_: [ConfigMap("a"), ConfigMap("a", "b", data={})], "ConfigMap a .* twice"),
        (lambda loan, _: setattr(loan.status, "note", float("nan")), "nan is not JSON"),
        (lambda loan, _: operator.setitem(loan.labels, "a", "b"), 'setdefault."labels"'),
        (lambda loan, _: loan.annotations.update(a="b"), "only read"),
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


def test_a_child_may_be_repeated_as_it_is_or_changed_in_a_later_step():
    def sync(_, ctx):
        yield from [ConfigMap("a"), ConfigMap("a")]
        ctx.then()
        yield ConfigMap("a", data={})

    assert len(harness(sync).reconcile(LOAN).actions("apply")) == 3


def test_a_failure_gives_the_authors_lines_and_no_source():
    source = "import json\ndef read(n): return read(n - 1) if n else json.loads('')\nread(9)"
    with pytest.raises(ValueError) as caught:
        exec(compile(source, "src/app.py", "exec"), {})
    assert describe(caught.value).splitlines() == [
        "JSONDecodeError: Expecting value: line 1 column 1 (char 0) (src/app.py:2)",
        "  called from src/app.py:3",
    ]
