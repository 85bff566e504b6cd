"""Copy a store's header to a JSON file, for the report and for people."""

import json

from featscape.atomic import write_text
from featscape.jobs import folder_of
from featscape.layout import RunFolder
from featscape.store import files


def about(run: RunFolder, name: str) -> None:
    folder = folder_of(run, name)
    with files.reading(folder.store) as file:
        write_text(folder.about, json.dumps(files.read_header(file), indent=1))
