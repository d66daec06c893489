"""Rewrites the parts of docs/ that are generated from the code. A test checks that they are current."""

from support.references import DOCS, pages

for page, text in pages().items():
    (DOCS / page).write_text(text)
