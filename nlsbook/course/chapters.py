"""Read chapter files: their cells, their numbered labels and their code exercises."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import jupytext
import yaml
from nbformat import NotebookNode

# These share one counter, here and in _config.yml.
STATEMENTS = ("theorem", "proposition", "lemma", "corollary", "definition", "algorithm", "example")
_NUMBERED = re.compile(
    r"^[`:]{3,}\{(?:prf:)?(?P<kind>exercise|" + "|".join(STATEMENTS) + r")(?:-start)?\}.*\n"
    r"(?::\w+:.*\n)*?:label: *(?P<label>\S+)"
    r"|\$\$ *\((?P<equation>[\w-]+)\) *$",
    re.MULTILINE,
)


def chapter_number(name: str) -> int | None:
    """A chapter's number is the start of its file name, so it stays put as others are added."""
    digits = re.match(r"\d+", Path(name).name)
    return int(digits[0]) if digits else None


def tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def figure_of(cell: NotebookNode) -> dict[str, str]:
    return cell.metadata.get("mystnb", {}).get("figure", {})


@dataclass
class CodeExercise:
    """The sources of an exercise's tagged cells."""

    stub: str
    solution: str = ""
    check: str = ""
    mistakes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chapter:
    path: Path

    @cached_property
    def notebook(self) -> NotebookNode:
        return jupytext.read(self.path, fmt="md:myst")

    @cached_property
    def code_cells(self) -> list[NotebookNode]:
        return [cell for cell in self.notebook.cells if cell.cell_type == "code"]

    @cached_property
    def title(self) -> str:
        return re.findall(r"^# (.*)", self.notebook.cells[0].source, re.MULTILINE)[0]

    @cached_property
    def labels(self) -> dict[str, tuple[str, str]]:
        """Each label's kind and number, as the site prints them: ("Theorem", "6.1")."""
        found: list[tuple[str, str]] = []
        for cell in self.notebook.cells:
            if cell.cell_type == "markdown":
                for match in _NUMBERED.finditer(cell.source):
                    found.append((match["label"] or match["equation"], match["kind"] or "equation"))
            elif figure := figure_of(cell):
                found.append((figure["name"], "figure"))
        number, counts, labels = chapter_number(self.path.name), Counter[str](), {}
        for label, kind in found:
            counter = "theorem" if kind in STATEMENTS else kind
            counts[counter] += 1
            labels[label] = (kind.title(), f"{number}." * bool(number) + str(counts[counter]))
        return labels

    @cached_property
    def setup(self) -> str:
        """All the code that an exercise may rely on."""
        return "\n".join(cell.source for cell in self.code_cells if "setup" in tags(cell))

    @cached_property
    def exercises(self) -> dict[str, CodeExercise]:
        exercises: dict[str, CodeExercise] = {}
        label = ""
        for cell in self.notebook.cells:
            if cell.cell_type == "markdown":
                for match in _NUMBERED.finditer(cell.source):
                    label = match["label"] if match["kind"] == "exercise" else label
            elif "stub" in tags(cell):
                exercises[label] = CodeExercise(cell.source)
            elif "mistake" in tags(cell):
                exercises[label].mistakes.append(cell.source)
            else:
                for role in tags(cell) & {"solution", "check"}:
                    setattr(exercises[label], role, cell.source)
        return exercises


def read_pages(root: Path) -> list[Chapter]:
    """Every page in the table of contents, in order."""
    toc = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    names = [toc["root"], *(entry["file"] for part in toc["parts"] for entry in part["chapters"])]
    return [Chapter(root / f"{name}.md") for name in names]
