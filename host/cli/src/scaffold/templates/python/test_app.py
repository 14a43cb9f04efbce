from app import plugin
from trimtab.kinds import Deployment
from trimtab.testing import Harness


def test_the_budget_follows_the_configuration() -> None:
    labelled = {"labels": {"example.com/budget": "true"}}
    web = Deployment("web", "shop", metadata=labelled, spec={"replicas": 3, "selector": {}})
    outcome = Harness(plugin, config={"maxUnavailable": 2}).reconcile(web)
    [applied] = outcome.actions("apply")
    assert applied["object"]["spec"]["maxUnavailable"] == 2
