"""`zcache load` of each format, beside `valkey-cli --pipe` with commands that are ready made."""

import csv
import json
import shutil
import time
from pathlib import Path

from rows import Row, at_most, measures

DOCUMENTS = 300_000
FORMATS = {"jsonl": "JSON Lines", "json": "a JSON array", "csv": "CSV"}


def documents():
    for n in range(DOCUMENTS):
        yield {"sku": f"P{n:07}", "name": f"Widget {n}, large", "price": n / 100, "stock": n % 500}


def write(path):
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, next(documents()))
            table.writeheader()
            table.writerows(documents())
        elif path.suffix == ".json":
            json.dump(list(documents()), file)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(document) + "\n" for document in documents())
        else:
            for document in documents():
                words = "SET", document["sku"], json.dumps(document)
                file.write("*3\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words))


def seconds_to_load(side, ending):
    node = side.node()
    if side.name == "Valkey":
        beside = Path(side.program).with_name("valkey-cli")
        command = shutil.which(beside) or shutil.which("redis-cli"), "-p", node.port, "--pipe"
        ending = "resp"
    else:
        command = "zcache", "load", "-", "--key", "sku", "--nodes", node.address
    path = side.lasting_lab.folder / f"documents.{ending}"
    if not path.exists():
        write(path)
    with path.open("rb") as file:
        started = time.monotonic()
        side.lab.run(*command, stdin=file).check_returncode()
        seconds = time.monotonic() - started
    assert node.call("DBSIZE") == DOCUMENTS
    return seconds


@measures(
    *(
        Row(f"load-{ending}", f"load {DOCUMENTS:,} documents, {name}", "s", at_most(1))
        for ending, name in FORMATS.items()
    )
)
def load(side):
    return tuple(seconds_to_load(side, ending) for ending in FORMATS)
