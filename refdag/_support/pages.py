"""Tables and short documents, as Markdown that reads well in a terminal or as HTML."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple, TypeAlias

from refdag._support.text import printable

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 56em; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc }
h2:first-of-type + p { font-size: 1.2em; font-weight: 600 }
table { border-collapse: collapse; margin: 1em 0; display: block; overflow-x: auto }
th, td { padding: .2em .8em; border-bottom: 1px solid #ddd; text-align: left }
td[style] { white-space: nowrap }
pre { white-space: pre-wrap; font-size: .85em; background: #f5f5f5; padding: .8em }
img { max-width: 100% }
"""


class Table(NamedTuple):
    """Its first `text_columns` are text, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1

    def laid_out(self, form: str) -> str:
        """In one of tabulate's formats. Those for HTML and LaTeX escape each cell."""
        from tabulate import tabulate

        bar = "\\|" if form == "pipe" else "|"
        header, *rows = (
            [printable(cell).replace("|", bar) for cell in row]
            for row in (self.header, *self.rows)
        )
        sides = [
            "left" if k < self.text_columns else "right" for k in range(len(header))
        ]
        return str(tabulate(rows, header, form, disable_numparse=True, colalign=sides))


class Heading(NamedTuple):
    text: str


class Lines(NamedTuple):
    """Text whose line breaks and indents matter. It must be printable."""

    text: str


class Picture(NamedTuple):
    """It is left out of plain text."""

    png: bytes
    description: str


Part: TypeAlias = str | Table | Heading | Lines | Picture
"""A string is a paragraph."""


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> str:
    """A Markdown table that also lines up in a terminal."""
    return Table(header, list(rows), text_columns).laid_out("pipe")


def as_text(parts: Iterable[Part]) -> str:
    def text(part: Part) -> str:
        match part:
            case Table():
                return table(*part)
            case Heading(title):
                return f"## {printable(title)}"
            case Lines(lines):
                return lines
        return printable(part)

    return "\n\n".join(text(part) for part in parts if not isinstance(part, Picture))


def as_html(parts: Iterable[Part]) -> str:
    def html(part: Part) -> str:
        match part:
            case Table():
                return part.laid_out("html")
            case Heading(title):
                return f"<h2>{escape(printable(title))}</h2>"
            case Lines(lines):
                return f"<pre>{escape(lines)}</pre>"
            case Picture(png, description):
                source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
                return f'<p><img src="{source}" alt="{escape(description)}"></p>'
        return f"<p>{escape(printable(part))}</p>"

    return "\n".join(map(html, parts))


def web_page(title: str, parts: Iterable[Part]) -> str:
    """A whole page, which needs no other file."""
    title = escape(printable(title))
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n"
        f"<h1>{title}</h1>\n{as_html(parts)}\n</html>"
    )


class Shown:
    """A result that prints as its parts, and shows them in a notebook too."""

    def parts(self) -> list[Part]:
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text(self.parts())

    def _repr_html_(self) -> str:
        # A notebook would otherwise typeset what lies between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{as_html(self.parts())}</div>'
        )
