"""What an analysis hands on. Results save and load any findings without knowing their kind."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings:
    """Layers, tables and a summary.

    Each field that a subclass adds is a GeoDataFrame in WGS84, saved as `<field>.parquet`, or a
    DataFrame, saved as `<field>.csv`, or None. Indexes carry nothing and are not saved.

    Attributes:
        summary: Plain JSON values under `parameters` (every option as used), `counts`, `scores`
            and `notes` (sentences that a reader of the result must see).
    """

    kind: ClassVar[str]
    summary: dict[str, Any]

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        """The layers and tables that are present, by name."""
        return {
            name: value for name, value in vars(self).items() if isinstance(value, pd.DataFrame)
        }
