"""The kinds of result, and how a saved one comes back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from tripshed.change.findings import Comparison
from tripshed.communities.findings import Communities
from tripshed.core.errors import InputError
from tripshed.districts.findings import Districts
from tripshed.patterns.findings import Patterns
from tripshed.results import folder as files
from tripshed.results.options import SaveOptions
from tripshed.results.result import Result
from tripshed.trips.store import load_trips, write_trips
from tripshed.trips.trips import Trips

if TYPE_CHECKING:
    from tripshed.report.html.page import Rendered

TRIPS = "trips.parquet"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CommunityResult(Result, Communities):
    """Road communities; `segments` gives each road its community."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PatternResult(Result, Patterns):
    """Travel patterns; `trips` gives each trip its pattern."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DistrictResult(Result, Districts):
    """Districts; `cells` gives each grid cell its district."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonResult(Result, Comparison):
    """Periods compared. Where it comes from `over_time`, `parts` has each period's own result."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunResult(Result):
    """The trips and every analysis they allowed. `summary["skipped"]` says why one is None."""

    kind: ClassVar[str] = "run"
    trips: Trips

    @property
    def communities(self) -> CommunityResult | None:
        """The road communities."""
        return cast(CommunityResult | None, self.parts.get("communities"))

    @property
    def patterns(self) -> PatternResult | None:
        """The travel patterns."""
        return cast(PatternResult | None, self.parts.get("patterns"))

    @property
    def districts(self) -> DistrictResult | None:
        """The districts."""
        return cast(DistrictResult | None, self.parts.get("districts"))

    def _write(self, folder: Path, saving: SaveOptions) -> list["Rendered"]:
        write_trips(self.trips, folder / TRIPS)
        return super()._write(folder, saving)


def load(folder: str | Path) -> Result:
    """Open a saved result of any kind, with all that was saved."""
    folder = Path(folder).expanduser()
    summary, contents = files.read_summary(folder)
    if summary["kind"] not in Result.kinds:
        raise InputError(f"{folder} holds a {summary['kind']}, not a result.")
    parts = {name: load(folder / name) for name in contents["parts"]}
    try:
        held: dict[str, Any] = files.read_frames(contents, folder)
    except (OSError, ValueError) as error:
        raise InputError(
            f"A file of the result in {folder} is missing or was changed: {error}"
        ) from error
    if summary["kind"] == RunResult.kind:
        held["trips"] = load_trips(folder / TRIPS)
    read = tuple(file.resolve() for file in files.earlier_files(folder))
    return Result.kinds[summary["kind"]](
        summary=summary, parts=parts, input_files=read, loaded_from=folder.resolve(), **held
    )
