"""The whole product at work on a simulated city."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tripshed.api.analyses import run
from tripshed.core.options import takes
from tripshed.core.workers import Workers
from tripshed.results.atomic import whole_folder
from tripshed.results.folder import FORMAT_VERSION, check_target, write_summary
from tripshed.results.kinds import RunResult
from tripshed.results.options import SaveOptions
from tripshed.simulation.city import simulate_city
from tripshed.simulation.files import CityFiles, write_city
from tripshed.simulation.options import CityOptions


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
