"""What every result can do: be saved, drawn, explored and read at a glance."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from tripshed.core.findings import Findings
from tripshed.core.options import takes
from tripshed.core.progress import stage
from tripshed.results import folder as files
from tripshed.results.atomic import whole_folder
from tripshed.results.exports import export
from tripshed.results.options import SaveOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tripshed.report.html.page import Rendered
    from tripshed.report.notebook import Explorer

REPORT = "report.html"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Findings):
    """Findings in the user's hands.

    Attributes:
        parts: The results inside this one, each saved in the folder of its name.
        rejected: Input rows that were dropped, with file, line and reason.
        input_files: The files that this was made from, which `save` never replaces.
        loaded_from: The folder that `load` opened, where this result alone may be saved again.
    """

    parts: Mapping[str, "Result"] = field(default_factory=dict)
    rejected: pd.DataFrame | None = None
    input_files: tuple[Path, ...] = ()
    loaded_from: Path | None = None

    kinds: ClassVar[dict[str, type["Result"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.kinds[cls.kind] = cls
        # `help` shows no docstring of a base class, and the findings' describes every column.
        of_findings = [base for base in cls.__bases__ if base is not Result]
        cls.__doc__ = "\n\n".join(inspect.getdoc(each) or "" for each in (cls, *of_findings))

    @takes(SaveOptions)
    def save(self, folder: str | Path, *, quiet: bool = False, **options: Any) -> Path:
        """Write the layers, tables, summary and report, whole or not at all.

        Returns:
            The path of the report.
        """
        target, saving = Path(folder).expanduser(), SaveOptions(**options)
        inputs = () if target.resolve() == self.loaded_from else self.input_files
        earlier = files.check_target(target, overwrite=saving.overwrite, inputs=inputs)
        with stage("Writing the result", quiet=quiet), whole_folder(target, earlier) as draft:
            self._write(draft, saving)
        return target / REPORT

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        from tripshed.figures.catalogue import catalogue

        return list(catalogue(self, self.parts))

    def plot(self, figure: str = "map", *, save: str | Path | None = None) -> "Figure":
        """Draw one of the `figures` for print, and save it as PNG, SVG or PDF if given a path."""
        from tripshed.figures.printing.figure import plot
        from tripshed.report.overview import basis

        drawn = plot(self, self.parts, figure, basis(self))
        if save is not None:
            drawn.savefig(save, dpi=300)
        return drawn

    def explore(self, *, tiles: str | None = None) -> "Explorer":
        """Return the interactive report, which a notebook shows in the cell."""
        from tripshed.report.notebook import explorer

        return explorer(self, self.parts, tiles=tiles)

    def __repr__(self) -> str:
        from tripshed.report.notebook import summary_text

        return summary_text(self, self.parts)

    def _repr_html_(self) -> str:
        from tripshed.report.notebook import summary_html

        return summary_html(self, self.parts)

    def _write(self, folder: Path, saving: SaveOptions) -> list["Rendered"]:
        """Write this and its parts, and return the sections of its report."""
        from tripshed.report.html.page import render_report, render_section

        of_parts = []
        for name, part in self.parts.items():
            (folder / name).mkdir()
            of_parts += part._write(folder / name, saving)
        contents = files.write_frames(self.frames, folder) | {"parts": list(self.parts)}
        export(self.frames, folder, self.kind, saving.formats)
        sections = of_parts if self.kind == "run" else [render_section(self)]
        page = render_report(self, self.parts, tiles=saving.tiles, saved=sections)
        (folder / REPORT).write_text(page, encoding="utf-8")
        files.write_summary(self.summary, contents, folder)
        return sections
