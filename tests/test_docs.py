"""Every example in the manual runs, and every link leads somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from refdag.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page
    for folder in (".", "docs", "bounds", "paper_repro")
    for page in (ROOT / folder).glob("*.md")
)


def examples(page):
    return re.findall(
        r"^```(python|pycon|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    )


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, scope)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, scope, page.name, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            scope = test.globs
        else:
            for line in code.splitlines():
                assert main(shlex.split(line.removeprefix("$ refdag "))) == 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_code_that_a_page_points_to_is_there(page):
    pointers = re.findall(
        r"\[`(\w+\.)?(\w+)`\]\(([^)]+\.py)\)", page.read_text("utf-8")
    )
    for _, function, target in pointers:
        source = (page.parent / target).read_text("utf-8")
        assert re.search(rf"(def|class) {function}\b", source), function
