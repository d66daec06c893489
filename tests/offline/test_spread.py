import json

import pytest
from distributed import LocalCluster

from support.inputs import write_audio
from support.rig import analysed, echoic, timeless
from support.synthetic_song import sing


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for seed in range(5):
        write_audio(folder / f"{seed}.wav", sing("abcab"[seed:] * 3, seed=seed).samples, 32000)
    return folder, timeless(analysed(folder, "--preset", "birdsong"))


def test_two_dask_workers_give_the_same_as_one_process(archive):
    folder, expected = archive
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        assert (
            timeless(analysed(folder, "--preset", "birdsong", "--scheduler", cluster.scheduler_address))
            == expected
        )


def test_cores_give_the_same_and_a_resumed_run_does_only_the_rest(archive, tmp_path):
    folder, expected = archive
    arguments = [folder, "--preset", "birdsong", "--jobs", 2, "--resume", tmp_path]
    assert timeless(analysed(*arguments)) == expected
    first, *kept = sorted(tmp_path.iterdir())
    first.unlink()
    times = [file.stat().st_mtime_ns for file in kept]
    assert timeless(map(json.loads, echoic("analyse", *arguments).stdout.splitlines())) == expected
    assert first.exists()
    assert [file.stat().st_mtime_ns for file in kept] == times


def test_a_files_events_do_not_depend_on_what_its_worker_heard_before(archive, bird):
    arguments = [archive[0], "--preset", "birdsong", "--model", bird]
    assert timeless(analysed(*arguments, "--jobs", 5)) == timeless(analysed(*arguments, "--jobs", 1))
