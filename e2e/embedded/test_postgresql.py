"""Moving a store to PostgreSQL and back."""

from rig.local_fleet import eventually


def test_a_store_moves_there_and_back_and_survives_a_crash_of_the_server(fleet, postgres):
    fleet.worker("us-east")
    fleet.assert_runs_a_job("early")
    pid = fleet.start_long_job("long")
    move = ("move-store", "--from", fleet.hub.folder, "--to", postgres.url)
    assert "in use by another process" in fleet.refusal(*move)
    fleet.hub.stop()
    assert "secret" not in fleet.berthctl(*move)
    assert "is not empty" in fleet.refusal(*move)
    for path in fleet.hub.folder.glob("berth.db*"):
        path.unlink()

    postgres.crash()
    fleet.hub.start(f"--database-url={postgres.url}", is_awaited=False)
    eventually("the cause shows", lambda: "Connection refused" in fleet.hub.trouble())
    postgres.start()
    fleet.hub.await_ready()
    fleet.assert_runs_a_job("on-postgres")
    postgres.crash()
    eventually("the cause shows", lambda: "disk: database berth@127.0.0.1" in fleet.hub.trouble())
    postgres.start()
    fleet.hub.await_ready()
    fleet.assert_runs_a_job("after-the-crash")
    assert "secret" not in fleet.hub.log()

    fleet.hub.stop()
    fleet.berthctl("move-store", "--from", postgres.url, "--to", fleet.hub.folder)
    fleet.hub.start()
    for name in ("early", "on-postgres", "after-the-crash"):
        assert fleet.placements(name) == ["us-east"]
    fleet.assert_finishes_where_it_began("long", pid)
