"""Running the commands on files in the test's own folder."""

import csv
from pathlib import Path

from refdag.cli.main import main


def write(content, name="table.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def run(command):
    assert main(command.split()) == 0


def fails(command, capsys):
    capsys.readouterr()
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


def column(name, file="out.csv"):
    with Path(file).open(encoding="utf-8", newline="") as rows:
        return [row[name] for row in csv.DictReader(rows)]


def lines(text, name="table.csv"):
    """A file whose lines are written here with " / " between them."""
    return write(text.replace(" / ", "\n") + "\n", name)


def predictions(data, options="", model="m"):
    run(f"predict {model} {data} -o out.csv {options}")
    return column("prediction")
