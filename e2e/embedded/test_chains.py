"""Jobs that wait for other jobs, on the embedded hub."""

import json
import re
import signal

from embedded.admin import job
from rig.local_fleet import UNTIL_GO, LocalFleet, condition, eventually
from rig.paths import EXAMPLES


def manifest(fleet: LocalFleet, name: str, after: str = "", script: str = "true", **spec: int) -> str:
    made = job(name, script=script)
    made["spec"] |= spec
    made["spec"]["template"]["spec"]["containers"][0]["workingDir"] = str(fleet.folder)
    if after:
        made["metadata"]["annotations"] = {"berth.dev/after": after}
    return json.dumps(made)


def test_the_manuals_chain_runs_in_its_order(fleet: LocalFleet) -> None:
    fleet.berthctl("apply", "-f", EXAMPLES / "chain.yaml")
    eventually("evaluate waits", lambda: "it is Pending" in fleet.berthctl("why", "evaluate", "-n", "research"))
    assert re.fullmatch(
        r"Waiting \S+: it waits for train to succeed, and for train to start\n"
        r"  train +must succeed; it is Pending\n  train +must start; it is Pending\n",
        fleet.berthctl("why", "evaluate", "-n", "research"),
    )
    for cluster in ("us-east", "eu-west"):
        fleet.worker(cluster)
    assert [fleet.result(name) for name in ("evaluate", "train", "alarm")] == ["Complete", "Complete", "Failed"]
    assert fleet.placements("evaluate") == fleet.placements("train")
    assert fleet.placements("alarm") == []
    failed = condition(fleet.get("job", "alarm"), "Failed")
    assert failed["reason"] == "DependencyNeverSatisfied"
    assert failed["message"] == "It waited for train to fail, but train succeeded"


def test_a_result_outlasts_its_job_and_the_hub_and_a_cycle_is_refused(fleet: LocalFleet) -> None:
    def apply(name: str, after: str = "", script: str = "true", **spec: int) -> None:
        fleet.berthctl("apply", "-f", "-", given=manifest(fleet, name, after, script, **spec))

    fleet.worker("us-east")
    apply("prepare", script="touch data", ttlSecondsAfterFinished=0)
    eventually("prepare has expired", lambda: not fleet.get("jobs")["items"])
    fleet.hub.stop(signal.SIGKILL)
    fleet.hub.start()
    apply("evaluate", "prepare, train", "test -e data && test -e model")
    assert "would close a cycle: train waits for evaluate, which waits for train" in fleet.refusal(
        "apply", "-f", "-", given=manifest(fleet, "train", "evaluate")
    )
    apply("train", script=f"{UNTIL_GO}; touch model")
    eventually("prepare counts", lambda: "has succeeded" in fleet.berthctl("why", "evaluate", "-n", "research"))
    assert fleet.placements("evaluate") == []
    fleet.go()
    assert fleet.result("evaluate") == "Complete"
