import re

import pytest

import echoic
from support.references import DOCS, pages


def test_generated_pages_are_current():
    for page, text in pages().items():
        assert (DOCS / page).read_text() == text, "run `python -m scripts.write_references`"


def test_links_lead_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_example_settings_load(tmp_path):
    examples = [
        text for page in DOCS.rglob("*.md") for text in re.findall(r"(?s)```toml\n(.*?)```", page.read_text())
    ]
    assert examples
    for text in examples:
        (tmp_path / "example.toml").write_text(text)
        echoic.load_streams(None if "preset =" in text else "birdsong", tmp_path / "example.toml")


@pytest.mark.parametrize("page", [page.name for page in DOCS.glob("*.md") if "```python" in page.read_text()])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in re.findall(r"(?s)```python\n(.*?)```", (DOCS / page).read_text()):
        exec(example, names)
    assert len(names) > 2
