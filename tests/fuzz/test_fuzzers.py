import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz import protocol, replies, streams
from tests.fuzz.mutation import reshaped

every_target = pytest.mark.parametrize("target", [streams, protocol, replies], ids=["streams", "protocol", "replies"])


def test_the_protocols_seeds_reach_the_end_of_a_conversation():
    assert all(map(protocol.probe, protocol.seeds()))


@every_target
def test_the_oracles_hold_near_the_seeds(target):
    for seed in target.seeds():
        target.probe(seed)
        for number in range(15):
            target.probe(reshaped(seed, number))


@pytest.mark.full
@every_target
def test_fuzzing_finds_nothing(target, tmp_path):
    pytest.importorskip("atheris", reason="atheris is not installed; it has no build for some platforms")
    name = target.__name__.rpartition(".")[2]
    command = [
        sys.executable,
        "-m",
        "tests.fuzz",
        name,
        "-seed=1",
        "-max_total_time=20",
        f"-artifact_prefix={tmp_path}/",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, errors="replace", timeout=900)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "Done " in done.stderr
