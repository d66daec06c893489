"""Reruns every benchmark, each in a process of its own: `python -m scripts.benchmarks`."""

import subprocess
import sys
import time
from pathlib import Path

files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
modules = [f"scripts.benchmarks.{file.stem}" for file in files if file.stem != "common"]
failed = []
for module in [*modules, "scripts.reproduce_paper"]:
    print(f"\n# {module}, at {time.strftime('%H:%M')}", flush=True)
    if subprocess.run([sys.executable, "-m", module]).returncode:
        failed.append(module)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
