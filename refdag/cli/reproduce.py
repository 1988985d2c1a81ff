"""`refdag reproduce`."""

import argparse
import json
import sys

from refdag.experiments import datasets, table_one, write_up
from refdag.files import replacing
from refdag.plots.style import save_axes


def run(options: argparse.Namespace) -> None:
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    # All the files are found and checked first, so that trouble shows at once.
    names, skipped = [], {}
    for name in dict.fromkeys(options.dataset or datasets.NAMES):
        try:
            datasets.locate(name, options.offline)
            names.append(name)
        except datasets.UnavailableError as error:
            if options.dataset:
                raise
            skipped[name] = str(error)
            print(f"Skipping: {error}", file=sys.stderr)

    results = [
        table_one.run(
            datasets.load(name, smooth=not options.unsmoothed), options.select
        )
        for name in names
    ]
    text = write_up.markdown(results, list(skipped))
    print(text)
    if options.out:
        data = write_up.as_data(results) | {"skipped": skipped}
        for file, content in {
            "table.md": text,
            "table.json": json.dumps(data, indent=1),
        }.items():
            with replacing(options.out / file) as draft:
                draft.write_text(content + "\n", encoding="utf-8")
        with replacing(options.out / "table.png") as draft:
            save_axes(write_up.chart(results), draft)
