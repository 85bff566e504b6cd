"""Run the real commands as a user would, with the environment not activated."""

import csv
import html
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "COLUMNS": "200"}
BARE = {"figures": False, "insights": False, "pages": False}


def start(*arguments, cwd=None, program=BIN / "featscape", env=ENVIRONMENT):
    return subprocess.Popen(
        [program, *map(str, arguments)],
        cwd=cwd,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # Tests started in the background ignore Ctrl-C, and the command would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, fails=False):
    """Its output, once it has ended as expected."""
    try:
        output, _ = process.communicate(timeout=900)
    finally:
        process.kill()
    assert (process.returncode != 0) == fails, output
    return output


def featscape(*arguments, fails=False, **options):
    return finish(start(*arguments, **options), fails)


def write_config(path, **config):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config))
    return path


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return found


def ranks_under(process):
    """The Python processes of the shard jobs that descend from `process`."""
    ranks = []
    for child in process.children(recursive=True):
        try:
            if "".join(child.cmdline()[1:2]).endswith("score.py"):
                ranks.append(child)
        except psutil.Error:
            continue
    return ranks


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def shards_in(folder):
    """The finished shards and their bytes. These hold timings, so a redone shard has others."""
    return {path: path.read_bytes() for path in folder.glob("*/*/shards/*/[0-9]*.h5")}


def are_kept(shards):
    return all(path.read_bytes() == content for path, content in shards.items())


def written(paths):
    return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def broken_links(folder):
    links = {
        page.parent / link
        for page in folder.rglob("index.html")
        for link in re.findall(r'(?:href|src)="(?!#|data:)([^"]*)"', page.read_text("utf-8"))
    }
    assert links
    return [link for link in links if not link.is_file()]


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.read_text("utf-8"))).split())
