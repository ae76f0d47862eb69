"""Export each chapter as two plain notebooks: one for the reader, and one solved."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from .chapters import Chapter, figure_of, read_pages, tags
from .markdown import Converter

_SOLUTION = re.compile(
    r"^(?P<fence>`{3,}|:{3,})\{solution(?P<gate>-start|-end)?\}.*\n(?:.*\n)*?(?P=fence) *$",
    re.MULTILINE,
)
_NEEDS = (
    "*This notebook needs the `nlsbook` package. To install it, run `pip install .` in a copy of "
    "the book's repository.*"
)


def code_cell_id(index: int) -> str:
    """The id under which a chapter's `index`-th code cell is exported."""
    return f"code-{index}"


def export(chapter: Chapter, convert: Converter, solved: bool) -> NotebookNode:
    """The solved notebook's checks raise. The reader's has stubs, and checks that only report."""
    cells, index = [new_markdown_cell(_NEEDS)], -1
    for cell, text, in_solution in _pieces(chapter):
        index += cell.cell_type == "code"
        if tags(cell) & ({"mistake", "stub"} if solved else {"mistake"}):
            continue
        if in_solution and not solved and "check" not in tags(cell):
            continue
        if cell.cell_type == "markdown":
            cells.append(new_markdown_cell(convert(text)))
            continue
        code = new_code_cell(text if solved else text.replace("@nb.check", "@nb.feedback"))
        code.id = code_cell_id(index)
        if roles := tags(cell) & {"setup", "stub", "solution", "check"}:
            code.metadata.tags = sorted(roles)
        if "hide-input" in tags(cell):
            code.metadata.jupyter = {"source_hidden": True}
        cells.append(code)
        if figure := figure_of(cell):
            caption = f"**{{numref}}`{figure['name']}`.** {figure['caption']}"
            cells.append(new_markdown_cell(convert(caption)))
    cells = [cell for cell in [*cells, new_markdown_cell(convert.references())] if cell.source]
    for position, cell in enumerate(cells):
        if cell.cell_type == "markdown":
            cell.id = f"text-{position}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


def _pieces(chapter: Chapter) -> Iterator[tuple[NotebookNode, str, bool]]:
    """Yield (cell, text, whether it is part of a solution), cutting text where solutions begin."""
    inside = False
    for cell in chapter.notebook.cells:
        position = 0
        for match in _SOLUTION.finditer(cell.source) if cell.cell_type == "markdown" else []:
            yield cell, cell.source[position : match.start()], inside
            yield cell, match[0], True
            inside, position = match["gate"] == "-start", match.end()
        yield cell, cell.source[position:], inside


def export_all(root: Path, folder: Path) -> None:
    """Write NAME.ipynb and solved/NAME.ipynb in `folder`, for each page that has code."""
    pages = read_pages(root)
    for chapter in pages:
        for solved in (False, True) if chapter.code_cells else ():
            convert = Converter(chapter, pages, root / "book" / "references.bib")
            path = folder / ("solved" if solved else "") / f"{chapter.path.stem}.ipynb"
            path.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(export(chapter, convert, solved), path)


if __name__ == "__main__":
    shutil.rmtree("_build/notebooks", ignore_errors=True)
    export_all(Path(), Path("_build/notebooks"))
