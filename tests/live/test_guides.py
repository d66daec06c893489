import subprocess
import sys

import pytest

from support.rig import isolated

OUTCOMES = {
    "aviary": {"weekend.csv": ",surprise,", "weekend.html": "Sounds by hour"},
    "eeg": {"sub-01_task-tones_events.tsv": "\tsound/"},
    "closed-loop": {
        "rehearsal.jsonl": '"trigger"',
        "audit.csv": ",delivered,",
        "days.csv": "pitch,",
        "week.html": "Rule pitch, by day",
    },
    "research": {"results.csv": "information_content"},
}


@pytest.mark.parametrize("guide", OUTCOMES)
def test_a_guide_runs_as_written(guide, tmp_path, pytestconfig):
    command = isolated(sys.executable, "-m", "tests.live.guide_runner", f"docs/{guide}.md", tmp_path)
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True)
    for name, text in OUTCOMES[guide].items():
        assert text in (tmp_path / name).read_text(), name
