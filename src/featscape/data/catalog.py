"""List the bundled datasets. This is light enough to import when planning a run."""

from dataclasses import dataclass
from pathlib import Path

TABLES = Path(__file__).parent / "tables"


@dataclass(frozen=True)
class Entry:
    """An entry holds a bundled table's size, and its citation in the UCI repository.

    A table whose target holds numbers has None for its `classes`. One that `has_subjects` has
    several rows for each, which its columns identify.
    """

    name: str
    rows: int
    features: int
    classes: int | None
    citation: str
    doi: str
    has_subjects: bool = False

    @property
    def path(self) -> Path:
        """The table's file inside the package."""
        return TABLES / f"{self.name}.csv"

    @property
    def credit(self) -> str:
        """The table's creators, source and licence, as one line."""
        return f"{self.citation}. UCI Machine Learning Repository, doi:{self.doi}. CC BY 4.0."


_SEEDS = "Charytanowicz, Niewczas, Kulczycki, Kowalski and Lukasik (2010). Seeds"
_BREAST = "Wolberg (1990). Breast Cancer Wisconsin (Original)"
_HEART = "Janosi, Steinbrunn, Pfisterer and Detrano (1989). Heart Disease"

# These are the paper's ten, in its order.
DATASETS: dict[str, Entry] = {
    entry.name: entry
    for entry in (
        Entry("seeds", 210, 7, 3, _SEEDS, "10.24432/C5H30K"),
        Entry("e-coli", 336, 7, 8, "Nakai (1996). Ecoli", "10.24432/C5388M"),
        Entry("breast-w", 683, 9, 2, _BREAST, "10.24432/C5HP4Z"),
        Entry("glass", 214, 9, 6, "German (1987). Glass Identification", "10.24432/C5WW2P"),
        Entry("heart-c", 297, 13, 5, _HEART, "10.24432/C52P4X"),
        Entry("wine", 178, 13, 3, "Aeberhard and Forina (1992). Wine", "10.24432/C5PC7J"),
        Entry("credit-a", 653, 15, 2, "Quinlan (1987). Credit Approval", "10.24432/C5FS30"),
        Entry("zoo", 101, 16, 7, "Forsyth (1990). Zoo", "10.24432/C5R59V"),
        Entry("letter-r", 20_000, 16, 26, "Slate (1991). Letter Recognition", "10.24432/C5ZP40"),
        Entry("hepatitis", 80, 19, 2, "Gong (1988). Hepatitis", "10.24432/C5Q59J"),
    )
}
_CONCRETE = "Yeh (1998). Concrete Compressive Strength"
BUNDLED = DATASETS | {
    "concrete": Entry("concrete", 1030, 8, None, _CONCRETE, "10.24432/C5PK67", has_subjects=True)
}
