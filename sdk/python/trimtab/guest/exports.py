"""The component's entry point. The build imports it, and every call starts from that memory."""

import gc
import json
import logging
import os
import sys
from datetime import UTC, datetime
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import admission, reconciler
from wit_world.imports import log

from ..errors import Invalid
from ..host import Refusal
from . import convert
from .diagnostics import HostLog
from .imports import Imports
from .project import Project
from .stack import describe

project, host_log = Project(), HostLog()
host_log.watch_randomness()
logging.basicConfig(handlers=[host_log], level=logging.DEBUG, format="%(message)s")
if project.slot is None:
    try:
        project.load()
    except Exception as error:
        print(describe(error), file=sys.stderr, flush=True)
        os._exit(1)
# A collection that walked these objects would dirty every page of them in each call.
gc.freeze()


def time_at(unix_ms: int) -> datetime:
    return datetime.fromtimestamp(unix_ms / 1000, UTC)


def failure(error: BaseException) -> str:
    logging.debug("the call failed", exc_info=error)
    return describe(error)


class Lifecycle(exports.Lifecycle):
    settings: Any = None

    def configure(self, config: str) -> str:
        host_log.connect()
        try:
            Lifecycle.settings, manifest = project.load().configure(json.loads(config))
            return convert.dumps(manifest)
        except Invalid as error:
            raise Err(str(error)) from None
        except Exception as error:
            # An `Err` would put the blame on the configuration.
            log.write(log.Level.ERROR, describe(error))
            os.abort()


class Reconciler(exports.Reconciler):
    def reconcile(self, request: reconciler.Request) -> reconciler.Outcome:
        now, subject = time_at(request.now_unix_ms), json.loads(request.subject)
        refusals = [
            Refusal(it.target.kind, it.target.namespace, it.target.name, it.reason, it.message)
            for it in request.refusals
        ]
        try:
            outcome = project.load().reconcile(
                Imports(), Lifecycle.settings, now, subject, request.leaving, refusals
            )
            return convert.outcome(outcome)
        except Invalid as error:
            raise Err(reconciler.Failure_Invalid(str(error))) from None
        except BaseException as error:
            raise Err(reconciler.Failure_Transient(failure(error))) from None


class Admission(exports.Admission):
    def admit(self, request: str, now_unix_ms: int) -> admission.Verdict:
        now, asked = time_at(now_unix_ms), json.loads(request)
        try:
            return convert.verdict(project.load().admit(Imports(), Lifecycle.settings, now, asked))
        except BaseException as error:
            raise Err(failure(error)) from None
