"""An `mne.Report` of tables and figures, in which all text stays text."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne

from ..._utils.files import as_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_ROWS = 100


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table with tabs, in which no text is taken for a formula."""
    texts = frame.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    texts.to_csv(
        path, sep="\t", index=False, na_rep="n/a", float_format="%.6g", lineterminator="\n"
    )


class Report:
    """Titles are escaped by MNE's templates, and all else here."""

    def __init__(self, title: str) -> None:
        self.report = mne.Report(title=title, image_format="png", verbose="error")

    def text(self, text: str, title: str, section: str | None = None) -> None:
        """Add paragraphs, one for each line."""
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
        self.report.add_html(paragraphs, title, section=section, tags="summary")

    def table(self, frame: "pd.DataFrame", title: str, section: str | None = None) -> None:
        """Add the first rows of a table."""
        html = frame.head(MOST_ROWS).to_html(
            index=False, border=0, classes="table table-sm table-striped", justify="left", na_rep=""
        )
        if len(frame) > MOST_ROWS:
            html += f"<p>The first {MOST_ROWS} of {len(frame)} rows.</p>"
        self.report.add_html(html, title, section=section, tags="table")

    def figure(self, figure: "Figure", title: str, section: str | None = None) -> None:
        """Add a figure, and close it."""
        import matplotlib.pyplot as plt

        try:
            self.report.add_figure(figure, title, section=section, tags="figure")
        finally:
            plt.close(figure)

    def save(self, path: Path, settings: dict[str, Any], warnings: Sequence[str]) -> None:
        """End with the warnings and the settings, and write the page."""
        import pandas as pd

        if warnings:
            self.text("\n".join(warnings), "Warnings")
        rows = [(key, str(value)) for key, value in settings.items() if value not in (None, [])]
        self.table(pd.DataFrame(rows, columns=["Setting", "Value"]), "Settings")
        self.text("This is research software, with no clinical validation.", "Note")
        self.report.save(path, open_browser=False, verbose="error")
