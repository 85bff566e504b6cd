"""A case: one dataset, scored the way of one study."""

import json
from dataclasses import dataclass
from typing import Any

from featscape.layout import RunFolder
from featscape.scoring import cost
from featscape.scoring.settings import Settings


@dataclass(frozen=True)
class Case:
    study: str
    dataset: str
    source: dict[str, Any]  # the dataset's entry in the config, or {"bundled": name}
    source_digest: str
    scoring: dict[str, Any]  # the arguments of Settings
    holdout: float
    sampling: dict[str, Any] | None
    key: str  # a digest of all that decides the store's contents
    n: int
    rows: int
    shards: int
    figures: bool
    essentials: bool
    insights: bool
    page: bool
    noise: bool

    @property
    def name(self) -> str:
        return f"{self.study}/{self.dataset}"

    @property
    def is_imported(self) -> bool:
        return "table" in self.source

    @property
    def settings(self) -> Settings:
        return Settings(**self.scoring)

    @property
    def subsets(self) -> int:
        return self.sampling["budget"] if self.sampling else 2**self.n

    @property
    def shard_seconds(self) -> float:
        """Roughly, on one core."""
        budget = self.sampling["budget"] if self.sampling else None
        return cost.rough_seconds(self.n, self.rows, self.settings, budget) / max(self.shards, 1)


def read_case(folder: RunFolder, name: str) -> Case:
    """A case as it was when its run began."""
    return Case(**json.loads(folder.cases.read_text(encoding="utf-8"))[name])
