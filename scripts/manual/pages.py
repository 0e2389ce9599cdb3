"""MkDocs hooks for the pages that are not written in docs/, and for links that leave it."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markdown.extensions.toc import slugify
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

import graphfeed

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")


def _page_of(path: Path) -> Path:
    """The README is the home page, and any other file outside docs/ gets a page in source/."""
    if path == ROOT / "README.md":
        return DOCS / "index.md"
    return path if path.is_relative_to(DOCS) else DOCS / "source" / f"{path.relative_to(ROOT)}.md"


def _relink(path: Path, waiting: list[Path]) -> str:
    """Returns the file as a page of the site, and adds the outside files that it links to."""
    text = path.read_text()
    if path.suffix != ".md":
        title = path.relative_to(ROOT)
        return (
            f"---\nsearch:\n  exclude: true\n---\n# {title}\n\n````{path.suffix[1:]}\n{text}````\n"
        )

    def to_page(link: re.Match[str]) -> str:
        target = (path.parent / link[0]).resolve()
        if not target.is_file():
            raise PluginError(f"{path.relative_to(ROOT)} links to {link[0]}, which is not a file")
        waiting.append(target)
        return os.path.relpath(_page_of(target), _page_of(path).parent)

    return LINK.sub(to_page, text)


def _help(*command: str) -> str:
    return subprocess.check_output(["graphfeed", *command, "--help"], text=True).strip()


def _commands() -> Iterator[str]:
    for command in re.findall(r"^  (\w[\w-]*)", _help().split("SUBCOMMANDS:")[1], re.MULTILINE):
        summary, usage = _help(command).split("\n\n", 1)
        yield f"## graphfeed {command}\n\n{summary}.\n\n```text\n{usage.strip()}\n```\n"


def _check_python_reference() -> None:
    text = "".join(page.read_text() for page in DOCS.glob("reference/python/*.md"))
    listed = {"__version__", *re.findall(r"graphfeed\.(\w+)", text)}
    if missing := set(graphfeed.__all__) - listed:
        raise PluginError(f"docs/reference/python has no entry for {sorted(missing)}")


def _check_mentions() -> None:
    """MkDocs does not see the paths in comments and messages, nor the anchors in docstrings."""
    search = ["git", "grep", "-oP", r"\bdocs/[\w/-]+\.md(#[\w-]+)?", "--", ":!*.md"]
    for line in subprocess.check_output(search, cwd=ROOT, text=True).splitlines():
        source, _, mention = line.partition(":")
        page, _, anchor = mention.partition("#")
        text = (ROOT / page).read_text() if (ROOT / page).is_file() else ""
        headings = [slugify(each, "-") for each in re.findall(r"^#+ (.*)", text, re.MULTILINE)]
        if not text or (anchor and anchor not in headings):
            raise PluginError(f"{source} mentions {mention}, which does not exist")


def on_files(files: Any, config: Any) -> None:
    _check_python_reference()
    _check_mentions()
    waiting, done = [ROOT / "README.md", *DOCS.rglob("*.md")], set()
    while waiting:
        path = waiting.pop()
        if path in done or (path.is_relative_to(DOCS) and path.suffix != ".md"):
            continue
        done.add(path)
        name, text = str(_page_of(path).relative_to(DOCS)), _relink(path, waiting)
        if name == "reference/cli.md":
            text = text.replace("<!-- commands -->", "\n".join(_commands()))
        if written := files.get_file_from_path(name):
            files.remove(written)
        files.append(File.generated(config, name, content=text))
