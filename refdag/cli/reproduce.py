"""`refdag reproduce`."""

import argparse
import json

from refdag.experiments import datasets, table_one, write_up
from refdag.files import replacing, write_text
from refdag.plots.style import save_axes


def run(options: argparse.Namespace) -> None:
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    # All the files are found and checked first, so that trouble shows at once.
    asked = list(dict.fromkeys(options.dataset or ()))
    for name in asked:
        datasets.locate(name, options.offline)
    names = asked or datasets.available(options.offline)
    skipped = [name for name in asked or datasets.NAMES if name not in names]

    results = [
        table_one.run(
            datasets.load(name, smooth=not options.unsmoothed), options.select
        )
        for name in names
    ]
    text = write_up.markdown(results, skipped)
    print(text)
    if options.out:
        data = write_up.as_data(results) | {"skipped": skipped}
        write_text(options.out / "table.md", text)
        write_text(options.out / "table.json", json.dumps(data, indent=1))
        with replacing(options.out / "table.png") as draft:
            save_axes(write_up.chart(results), draft)
