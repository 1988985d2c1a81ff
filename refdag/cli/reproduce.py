"""`refdag reproduce`."""

import argparse
import json

from refdag._support.files import write_bytes, write_text
from refdag.experiments import datasets, table_one, write_up
from refdag.plots.style import off_screen, png_of


def run(options: argparse.Namespace) -> None:
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    asked = list(dict.fromkeys(options.dataset or ()))
    if options.unsmoothed and asked and "usps" not in asked:
        raise ValueError("--unsmoothed would have no effect: it is for usps")
    # All the files are found and checked first, so that trouble shows at once.
    for name in asked:
        datasets.locate(name, options.offline)
    names = asked or datasets.available(options.offline)
    skipped = [name for name in asked or datasets.NAMES if name not in names]

    sets = (datasets.load(name, smooth=not options.unsmoothed) for name in names)
    results = [table_one.run(data, options.select, options.solver) for data in sets]
    text = write_up.markdown(results, skipped, smoothed=not options.unsmoothed)
    print(text)
    if options.out:
        data = write_up.as_data(results) | {"skipped": skipped}
        write_text(options.out / "table.md", text)
        write_text(options.out / "table.json", json.dumps(data, indent=1))
        with off_screen():
            write_bytes(options.out / "table.png", png_of(write_up.chart(results)))
