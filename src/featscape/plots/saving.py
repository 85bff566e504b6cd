"""Write figures to files."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
import pypdfium2
from matplotlib.figure import Figure

from featscape.core.atomic import replacing
from featscape.plots.style import DPI


def save_figure(figure: Figure, stem: str | Path, dpi: int = DPI) -> None:
    """Write `stem`.pdf, and `stem`.png at `dpi`. The same figure always gives the same bytes."""
    # The font type can only be chosen through rcParams; publishers refuse the default, Type 3.
    options: Any = {"pdf.fonttype": 42, "savefig.bbox": "standard"}
    with mpl.rc_context(options), replacing(f"{stem}.pdf") as partial:
        figure.savefig(
            partial, dpi=max(dpi, DPI), facecolor="white", metadata={"CreationDate": None}
        )
    # Rendering that takes a sixth of the time that Matplotlib needs to draw the figure again.
    with pypdfium2.PdfDocument(f"{stem}.pdf") as document, replacing(f"{stem}.png") as partial:
        image = document[0].render(dpi / 72, rev_byteorder=True).to_pil()
        image.save(partial, dpi=(dpi, dpi), compress_level=3)
