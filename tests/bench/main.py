"""`make bench`: each target beside Valkey, in alternating rounds, as a table of medians.

A missed target shows in the table. The exit status is 1 only if a row could not be measured.
"""

import argparse
import contextlib
import importlib
import os
import pkgutil
import shutil
import signal
import statistics
import sys
import tempfile
import traceback
from pathlib import Path

import chart
import valkey
from harness import Lab
from rows import MEASUREMENTS
from sides import Memcached, Valkey, Zcache
from tables import print_line, print_row, rewrite


def load_subjects():
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("subjects"))]):
        importlib.import_module(f"subjects.{module.name}")


def choose(only):
    """By the names of rows or of subjects."""
    names = {name.strip() for name in only.split(",")} - {""}
    if not names:
        return [each for each in MEASUREMENTS if not each.soak]
    known = [{each.subject, *(row.name for row in each.rows)} for each in MEASUREMENTS]
    if unknown := names.difference(*known):
        choices = ", ".join(sorted(set().union(*known)))
        sys.exit(f"bench: there is no row {', '.join(sorted(unknown))}; choose from {choices}")
    return [each for each, its_names in zip(MEASUREMENTS, known, strict=True) if names & its_names]


def take_samples(measurement, sides, rounds):
    """For each side, a list of what the function returned."""
    if measurement.summary:
        return [[measurement.function(side.figures)] for side in sides]
    if measurement.soak:
        with contextlib.ExitStack() as stack:
            ready = [stack.enter_context(side.measuring()) for side in sides]
            return [[figures] for figures in measurement.function(ready)]
    samples = {side: [] for side in sides}
    for number in range(1 if measurement.steady else rounds):
        for side in sides[:: -1 if number % 2 else 1]:
            with side.measuring():
                samples[side].append(measurement.function(side))
    return list(samples.values())


def medians(samples):
    """One for each row."""
    tuples = [sample if isinstance(sample, tuple) else (sample,) for sample in samples]
    return [statistics.median(column) for column in zip(*tuples, strict=True)]


def report(measurement, sides, rounds):
    """Prints its rows, and returns whether they could be measured."""
    sides = [side for side in sides if measurement.memcached or not isinstance(side, Memcached)]
    try:
        figures = [medians(samples) for samples in take_samples(measurement, sides, rounds)]
    except Exception:  # noqa: BLE001 - one broken row must not cost the others
        traceback.print_exc()
        for row in measurement.rows:
            print_line(row.name, row.title, "-", "-", "", row.unit, "-", row.target.text, "FAILED")
        return False
    for side, its_figures in zip(sides, figures, strict=True):
        side.figures.update(zip((row.name for row in measurement.rows), its_figures, strict=True))
    for row, *its_figures in zip(measurement.rows, *figures, strict=True):
        print_row(row, *its_figures)
    return True


def publish(page, figures):
    """The chart beside the page is drawn anew only from a run of all the shapes."""
    rows = [row for each in MEASUREMENTS for row in each.rows]
    if homeless := rewrite(page, rows, *figures):
        print(f"\n{page} has no line for {', '.join(homeless)}")
    shapes = [row for each in MEASUREMENTS if each.subject == "shapes" for row in each.rows]
    if all(row.name in figures[0] for row in shapes):
        page.with_suffix(".svg").write_text(chart.draw(shapes, *figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="rows or subjects, with commas between")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--valkey", default="", help="valkey-server, or its folder")
    parser.add_argument("--page", default="", help="a Markdown file to put the figures in")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.page and not os.path.isfile(options.page):
        parser.error(f"--page: there is no file {options.page}")
    load_subjects()
    chosen = choose(options.only)
    program = valkey.find(options.valkey)

    print(
        f"Valkey {valkey.version_of(program)}; {len(os.sched_getaffinity(0))} cores, load "
        f"{os.getloadavg()[0]:.1f} at the start; medians of {options.rounds}\n"
    )
    print_line(
        "NAME", "MEASURE", Zcache.name, Valkey.name, Memcached.name, "", "RATIO", "TARGET", "MET"
    )
    folder = tempfile.mkdtemp(prefix="zcache-bench-")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Lab(folder) as lab, contextlib.ExitStack() as stack:
        sides = [Zcache(lab), Valkey(lab, program), Memcached(lab)]
        for side in sides:
            stack.callback(side.release)
        failures = sum(not report(each, sides, options.rounds) for each in chosen)
    if options.page:
        publish(Path(options.page), [side.figures for side in sides])
    if failures:
        sys.exit(f"bench: some rows failed; the servers' logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
