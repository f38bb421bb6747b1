"""Builds the simulator with one rule broken at a time, and shows the first seed that catches it.

usage: mutate.py SCRATCH_FOLDER SEEDS [NAME_PREFIX...]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from mutants import MUTANTS

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["client", "election", "proto", "server", "tests/history", "tests/sim"]
PROGRAM = "build/tests/sim/sim"


def read_sources():
    paths = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
    wanted = [path for path in paths if path.is_file() and path.suffix != ".pyc"]
    return {str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "Makefile", *wanted]}


def mutate(sources, mutant):
    mutated = dict(sources)
    for file, old, new in mutant.edits:
        name = os.path.normpath(f"server/cluster/{file}")
        if mutated[name].count(old) != 1:
            sys.exit(
                f"{mutant.name}: {name} must hold this exactly once; update mutants.py:\n{old}"
            )
        mutated[name] = mutated[name].replace(old, new)
    return mutated


def build(scratch, sources):
    """Touches only the files that differ, so that make compiles only those."""
    for path in [path for folder in FOLDERS for path in (scratch / folder).rglob("*.c")]:
        if str(path.relative_to(scratch)) not in sources:
            path.unlink()
    for name, text in sources.items():
        path = scratch / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    flags = ["VARIANT=release", "BUILD=build", "CFLAGS=-O2", "WARNINGS=-w"]
    subprocess.run(["make", "-s", "-C", scratch, *flags, PROGRAM], check=True)
    return scratch / PROGRAM


def first_failure(program, seeds):
    """Returns (seed, why), or None."""
    run = subprocess.run([program, "--failures", "1", seeds], capture_output=True, text=True)
    if run.returncode == 0:
        return None
    if not run.stdout.startswith("seed "):
        sys.exit(run.stdout + run.stderr)
    return tuple(run.stdout.splitlines()[0].removeprefix("seed ").split(": ", 1))


def main(scratch, seeds, *prefixes):
    scratch = Path(scratch).resolve()
    sources = read_sources()
    chosen = [each for each in MUTANTS if each.name.startswith(prefixes or "")]
    mutated = [mutate(sources, each) for each in chosen]
    sound_program = shutil.copy(build(scratch, sources), scratch / "sound-sim")

    caught_count = 0
    for each, its_sources in zip(chosen, mutated, strict=True):
        failure = first_failure(build(scratch, its_sources), seeds)
        if not failure:
            verdict = f"SURVIVED seeds {seeds}"
        elif first_failure(sound_program, failure[0]):
            verdict = f"NO PROOF: seed {failure[0]} also fails with no rule broken"
        else:
            verdict = f"seed {failure[0]}: {failure[1]}"
            caught_count += 1
        print(f"{each.name:13} {each.fault}\n{'':13} {verdict}", flush=True)
    print(f"{caught_count} of {len(chosen)} mutants were caught.")
    return 0 if chosen and caught_count == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) >= 3 else __doc__)
