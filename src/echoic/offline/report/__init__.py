"""One self-contained HTML file about recordings or a log."""
