"""The commands and their options."""

import argparse
from pathlib import Path
from typing import NoReturn

import refdag


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def parser_of_commands() -> argparse.ArgumentParser:
    parser = _Parser(prog="refdag", description="Exact, certified multiclass SVMs.")
    parser.add_argument("--version", action="version", version=refdag.__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    _fit_options(command("fit", "fit a model to a CSV, TSV or LIBSVM file"))
    _predict_options(command("predict", "classify the rows of a file"))
    _report_options(
        command("report", "say how good a model is, as text and as a web page")
    )
    _compare_options(command("compare", "run the paper's experiment on your own file"))
    _reproduce_options(command("reproduce", "reproduce Table 1 of the paper"))
    return parser


def _solver_option(parser: argparse.ArgumentParser, default: str | None) -> None:
    parser.add_argument(
        "--solver",
        choices=("fast", "textbook"),
        default=default,
        help=f"textbook is the plain, slow route (default: {default or 'as fitted'})",
    )


def _table_options(
    parser: argparse.ArgumentParser, default: str, optional: bool = False
) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--label",
        metavar="NAME",
        help=f"the labels' column, by name or number ({default})",
    )
    if optional:
        add("--no-label", action="store_true", default=None, help="the table has none")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds names, where that is unclear",
    )
    parser.add_argument(
        "--missing",
        action="append",
        metavar="VALUE",
        help="what marks a missing value, in place of NA and the like; may be repeated",
    )
    parser.add_argument(
        "--decimal",
        choices=("point", "comma"),
        help="the decimal mark, where a number such as 1.020 leaves it unclear",
    )


def _gamma(text: str) -> float | str:
    return text if text in ("scale", "auto") else float(text)


_gamma.__name__ = "gamma"  # argparse names the function in its message


def _share_or_count(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


_share_or_count.__name__ = "share or count"


def _independent_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--independent",
        action="store_true",
        default=None,
        help="rows that are equal are so by chance, and were not copied",
    )


def _training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _table_options(parser, "default: the last")
    add(
        "--ignore",
        action="append",
        metavar="NAME",
        help="a column that is no feature, by name or number; may be repeated",
    )
    add(
        "--keep",
        action="append",
        metavar="NAME",
        help="a column that is a feature, though it looks like an id; may be repeated",
    )
    add(
        "--category",
        action="append",
        metavar="NAME",
        help="a column whose values are categories, even its numbers; may be repeated",
    )
    split = parser.add_mutually_exclusive_group().add_argument
    split(
        "--group",
        metavar="NAME",
        help="a column such as the patient: its groups are held out whole",
    )
    split(
        "--time",
        metavar="NAME",
        help="a column of dates or numbers: the latest rows are held out",
    )
    add(
        "--exact-labels",
        action="store_true",
        help="make each spelling of a label a class of its own, NA too",
    )
    scaling = parser.add_mutually_exclusive_group().add_argument
    scaling(
        "--scale",
        choices=("robust", "range"),
        help="by rank and range together (the default, where it can be), or by range",
    )
    scaling(
        "--no-scale",
        action="store_true",
        help="leave the features as they are, not mapped onto [-1, 1]",
    )
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="at most so many worker processes (default: all cores, for a large table)",
    )
    _solver_option(parser, "fast")


def _fit_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path)
    _training_options(parser)
    add(
        "-o",
        "--output",
        type=Path,
        metavar="MODEL",
        help="default: DATA's name, with .refdag",
    )
    add(
        "--guarantee",
        action="store_true",
        help="hold some rows back, and bound the error on new rows",
    )
    add(
        "--holdout",
        type=_share_or_count,
        metavar="N",
        help="the share or the number of rows, or of groups, to hold back",
    )
    _independent_option(parser)
    add("--delta", type=float, help="1 - the bound's confidence (default: 0.05)")
    add(
        "-C", type=float, help="the penalty on slack; inf for hard margins (default: 1)"
    )
    add("--kernel", choices=("rbf", "poly", "linear"), default="rbf")
    width = parser.add_mutually_exclusive_group().add_argument
    width("--gamma", type=_gamma, help="a number, scale (the default) or auto")
    width("--sigma", type=float, help="the Gaussian's width, in place of gamma")
    add("--degree", type=int, help="of the polynomial (default: 3)")
    add("--coef0", type=float, help="of the polynomial (default: 0)")
    add(
        "--balanced",
        action="store_true",
        help="weight each class by its rarity, and tune by balanced error",
    )
    add(
        "--tune",
        action="store_true",
        help="choose C and the Gaussian's width, unless given",
    )
    add("--folds", type=int, metavar="K", help="tune by K folds, not on a 70/30 split")
    add(
        "--compress",
        action="store_true",
        help="keep few rows, for a small model with a bound of its own",
    )


def _predict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("data", type=Path)
    _table_options(parser, "default: as in training", optional=True)
    _solver_option(parser, None)
    add("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    add(
        "--ids",
        action="store_true",
        default=None,
        help="copy the columns that fit took for ids or groups",
    )
    add(
        "--carry",
        action="append",
        metavar="NAME",
        help="copy this column; may be repeated",
    )
    add(
        "--margin",
        action="store_true",
        help="add each row's margin: the least are the most doubtful",
    )
    add(
        "--coverage",
        type=float,
        metavar="SHARE",
        help="answer only about so many rows, the surest: 0.99, 0.95, 0.9, 0.8 or 0.5",
    )
    add("--explain", action="store_true", help="add each row's path through the DAG")


def _report_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("--test", type=Path, metavar="FILE", help="unseen rows, for the holdout bound")
    add(
        "--group",
        metavar="NAME",
        help="the test rows' groups (default: as in training)",
    )
    _independent_option(parser)
    add(
        "--train",
        type=Path,
        metavar="FILE",
        help="the training rows, for leave-one-out",
    )
    _table_options(parser, "default: as in training")
    _solver_option(parser, None)
    add("--delta", type=float, help="1 - confidence (default: 0.05, or as fitted)")
    add(
        "--radius", type=float, metavar="R", help="of the distribution in feature space"
    )
    add(
        "-o",
        "--out",
        type=Path,
        metavar="DIR",
        help="for the page and the figures (default: MODEL-report)",
    )


def _compare_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path)
    add("test", type=Path, nargs="?", help="default: 30 %% of the rows are held out")
    _training_options(parser)
    add("-C", type=float, nargs="+", help="the values to choose from")
    add("--sigma", type=float, nargs="+", help="the widths to choose from")
    add("--seed", type=int, default=0, help="of the random splits")
    add(
        "-o",
        "--out",
        type=Path,
        metavar="DIR",
        help="write table.md, table.tex, table.json and table.png",
    )


def _reproduce_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--dataset",
        action="extend",
        nargs="+",
        type=str.lower,
        choices=("usps", "letter", "covertype"),
        help="default: all that can be had",
    )
    add("--offline", action="store_true", help="download nothing")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="write table.md, table.json and table.png",
    )
    add(
        "--select",
        action="store_true",
        help="choose sigma and C afresh, by the paper's protocol",
    )
    add("--unsmoothed", action="store_true", help="use the USPS images as they are")
    _solver_option(parser, "fast")
