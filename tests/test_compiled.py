import shutil
import subprocess
import sys

from echoic import compiled


def test_a_cached_kernel_follows_a_change_in_one_that_it_calls(tmp_path):
    shutil.copy(compiled.__file__, tmp_path)
    head = "from compiled import kernel\n"
    (tmp_path / "outer.py").write_text(f"{head}from inner import f\n@kernel\ndef g():\n    return f()\n")
    for number in ("1", "22"):
        (tmp_path / "inner.py").write_text(f"{head}@kernel\ndef f():\n    return {number}\n")
        command = [sys.executable, "-c", "import outer; print(outer.g())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == number
