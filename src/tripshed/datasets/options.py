"""The size and character of a simulated city."""

from dataclasses import dataclass

from tripshed.core.options import Options, option


@dataclass(frozen=True, kw_only=True)
class CityOptions(Options):
    """What to simulate. The city's area, and so its number of districts, grows with `segments`."""

    trips: int = option(20_000, "Trips to simulate, over one week.", at_least=100)
    segments: int = option(6_000, "Street segments, roughly.", at_least=1_000)
    corridor_share: float = option(
        0.4, "Share of trips that follow a planted corridor.", at_least=0, at_most=1
    )
    maturity: float = option(
        1.0, "How far the city has grown into its plan, from 0 to 1.", at_least=0, at_most=1
    )
    splits: int = option(0, "Communities whose two districts have drifted apart.", at_least=0)
    seed: int = option(0, "The same seed gives the same city.", at_least=0)
