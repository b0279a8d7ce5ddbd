"""The analyses, and the demo that runs them all on a simulated city."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tripshed.api.options import GROUPS, READING
from tripshed.api.study import Study
from tripshed.api.trip_inputs import TripInputs
from tripshed.core.arrays import Floats
from tripshed.core.options import takes
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.files import CityFiles, write_city
from tripshed.datasets.options import CityOptions
from tripshed.patterns import distance
from tripshed.patterns.options import DistanceOptions
from tripshed.results.atomic import whole_folder
from tripshed.results.folder import FORMAT_VERSION, check_target, write_summary
from tripshed.results.options import SaveOptions
from tripshed.results.result import CommunityResult, DistrictResult, PatternResult, RunResult


@takes(*GROUPS["communities"], *READING)
def find_communities(trips: Any, roads: Any = None, **options: Any) -> CommunityResult:
    """Find the connected parts of the road network that keep their trips to themselves."""
    return Study.of("communities", trips, options | {"roads": roads}).whole(Study.communities)


@takes(*GROUPS["patterns"], *READING)
def find_patterns(trips: Any, **options: Any) -> PatternResult:
    """Find which routes people take, when, and in which direction."""
    return Study.of("patterns", trips, options).whole(Study.patterns)


@takes(*GROUPS["districts"], *READING)
def find_districts(
    trips: Any, checkins: Any = None, plan: Any = None, **options: Any
) -> DistrictResult:
    """Find where daily life clusters, which needs each cluster meets, and how it fits a plan."""
    given = options | {"checkins": checkins, "plan": plan}
    return Study.of("districts", trips, given).whole(Study.districts)


@takes(*GROUPS["run"], *READING)
def run(trips: Any, **options: Any) -> RunResult:
    """Run every analysis that the inputs allow."""
    return Study.of("run", trips, options).whole(Study.run)


@takes(DistanceOptions, *READING)
def trip_distances(trips: Any, **options: Any) -> Floats:
    """Return the three-part distance, from 0 to 1, between every two trips, as a square array.

    A weight of 1 gives that part alone. Trips that cannot be compared have NaN.
    """
    inputs = TripInputs(trips, options)
    return distance.trip_distances(inputs.trips, DistanceOptions.among(options), inputs.workers)


@takes(CityOptions, SaveOptions, Workers)
def demo(folder: str | Path, **options: Any) -> RunResult:
    """Simulate a city, write its raw files to `folder/city`, run on them and save in `folder`."""
    folder, city = Path(folder).expanduser(), CityOptions.among(options)
    saving, workers = SaveOptions.among(options), Workers.among(options)
    check_target(folder, overwrite=saving.overwrite)
    raw = folder / "city"
    with (
        workers.stage("Simulating a city"),
        whole_folder(raw, check_target(raw, overwrite=True)) as draft,
    ):
        write_city(simulate_city(city), draft)
        summary = {"kind": "city", "format_version": FORMAT_VERSION, "parameters": asdict(city)}
        write_summary(summary, {"parts": []}, draft)
    files = vars(CityFiles.within(raw))
    chosen = {name: options[name] for name in ("seed", *Workers.declarations()) if name in options}
    result = run(files.pop("logs"), **files, **chosen)
    result.save(folder, **vars(saving), quiet=workers.quiet)
    return result
