"""What the scripts leave for people to read: Markdown and plots, each written whole or not at all."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from LungNoduleSegLib.io import new_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT = "report.md"


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def write_report(path: Path, text: str) -> None:
    with new_file(path, overwrite=True) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def write_plot(path: Path, figure: "Figure") -> None:
    with new_file(path, overwrite=True) as temporary:
        figure.savefig(temporary)
