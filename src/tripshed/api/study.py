"""One study: checked options and inputs, ready to analyse all the trips or any period of them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from tripshed import __version__
from tripshed.api.command import command
from tripshed.api.inputs import Inputs
from tripshed.api.options import ANALYSES, GROUPS
from tripshed.communities.method import find_communities
from tripshed.communities.options import CommunityOptions
from tripshed.core.errors import OptionError, UnsuitableTripsError
from tripshed.core.findings import Findings
from tripshed.core.progress import log
from tripshed.districts.method import find_districts
from tripshed.districts.options import DistrictOptions
from tripshed.figures.density import trip_end_density
from tripshed.patterns.method import find_patterns
from tripshed.patterns.options import PatternOptions
from tripshed.results.folder import FORMAT_VERSION
from tripshed.results.kinds import CommunityResult, DistrictResult, PatternResult, RunResult
from tripshed.results.result import Result
from tripshed.trips.trips import Trips

R = TypeVar("R", bound=Result)

NO_NETWORK = "Communities are found on a road network. Give one with --roads, or use --zones."


class Study:
    """Checks the options and reads the small inputs first, so that a slip shows at once."""

    def __init__(self, kind: str, source: Any, given: Mapping[str, Any]) -> None:
        for group in GROUPS[kind]:
            group.among(given)
        self.kind, self.given, self.inputs = kind, given, Inputs(source, given)
        if kind == "communities" and self.inputs.network is None:
            raise OptionError(NO_NETWORK)
        network, landmarks = self.inputs.network, self.inputs.landmarks
        layers: dict[str, Any] = {"landmarks": landmarks} | self.inputs.evidence
        self.accounts = {
            role: layer.attrs["account"]
            for role, layer in layers.items()
            if "account" in getattr(layer, "attrs", ())
        } | ({} if network is None else {network.noun: network.account})

    def analyse(self, kind: str, trips: Trips) -> Result:
        """Run the analysis of this name."""
        result: Result = getattr(self, kind)(trips)
        return result

    def communities(self, trips: Trips) -> CommunityResult:
        """Find road communities."""
        inputs, options = self.inputs, CommunityOptions.among(self.given)
        if inputs.network is None:
            raise UnsuitableTripsError(NO_NETWORK)
        found = find_communities(trips, inputs.network, options, inputs.workers, inputs.landmarks)
        return self.result(CommunityResult, found, trips)

    def patterns(self, trips: Trips) -> PatternResult:
        """Find travel patterns."""
        found = find_patterns(trips, PatternOptions.among(self.given), self.inputs.workers)
        return self.result(PatternResult, found, trips)

    def districts(self, trips: Trips) -> DistrictResult:
        """Find districts, on one grid whichever period the trips are."""
        found = find_districts(
            trips,
            DistrictOptions.among(self.given),
            self.inputs.workers,
            projection=None if trips is self.inputs.trips else self.inputs.trips.projection,
            **self.inputs.evidence,
        )
        return self.result(DistrictResult, found, trips, density=trip_end_density(trips))

    def run(self, trips: Trips) -> RunResult:
        """Run every analysis that the inputs allow."""
        parts, skipped = {}, {}
        # Patterns take longest, and the others can still refuse an input.
        for kind in sorted(ANALYSES, key=lambda kind: kind == "patterns"):
            try:
                parts[kind] = self.analyse(kind, trips)
            except UnsuitableTripsError as reason:
                skipped[kind] = str(reason)
                log.info("Skipped %s. %s", kind, reason)
        if not parts:
            raise UnsuitableTripsError(f"No analysis can run. {' '.join(skipped.values())}")
        parts = {kind: parts[kind] for kind in ANALYSES if kind in parts}
        summary = {
            key: {kind: part.summary[key] for kind, part in parts.items()}
            for key in ("parameters", "counts", "scores")
        }
        summary["counts"] = {"trips": int(trips.counts.sum())} | summary["counts"]
        found = Findings(summary=summary | {"notes": [], "skipped": skipped})
        return self.result(RunResult, found, trips, parts=parts, trips=trips)

    def result(self, kind: type[R], found: Findings, selected: Trips, /, **more: Any) -> R:
        """Hand findings to the user, with the record of what they were made from."""
        name = kind.kind if kind.kind in GROUPS else self.kind
        given = {
            key: value for key, value in self.given.items() if key != "by" or name != kind.kind
        }
        roles = {role for group in GROUPS[name] for role in group.declarations()}
        record = {
            "command": command(name, selected, GROUPS[name], given),
            "seed": given.get("seed", 0),
            "inputs": {"trips": selected.account}
            | {role: account for role, account in self.accounts.items() if role in roles},
        }
        # The rejected rows are saved once, in the outermost folder.
        outermost = kind.kind == ("comparison" if "by" in self.given else self.kind)
        rejected = selected.rejected if outermost and len(selected.rejected) else None
        return stamped(
            kind, found, record, rejected=rejected, input_files=self.inputs.files, **more
        )


def stamped(kind: type[R], found: Findings, record: dict[str, Any], **more: Any) -> R:
    """Make findings a result of this kind, whose summary begins with the versions and `record`."""
    versions = {"format_version": FORMAT_VERSION, "tripshed_version": __version__}
    summary = {"kind": kind.kind} | versions | record | found.summary
    held: dict[str, Any] = vars(found) | more | {"summary": summary}
    return kind(**held)
