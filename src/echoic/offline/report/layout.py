"""The parts of a page. Every text that came from a user passes through `escape`."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>echoic report</title><style>
body { font: 15px/1.4 system-ui, sans-serif; color: #1c2430; max-width: 1100px; margin: auto; padding: 12px }
img { max-width: 100% } h2 { border-top: 1px solid #d5dae1; padding-top: 12px } h3 { margin: 8px 0 0 }
th, td { text-align: left; vertical-align: top; padding: 2px 16px 2px 0 }
h3, p, td { overflow-wrap: anywhere }
</style><h1>echoic report</h1>"""


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells)

    return "<table>" + line("th", columns) + "".join(line("td", row) for row in rows) + "</table>"


def image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The heading shows a label that the font cannot.
        figure.savefig(png, format="png", dpi=100)
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{encoded}">'
