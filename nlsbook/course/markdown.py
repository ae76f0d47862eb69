"""Turn the MyST that chapters use into Markdown that Jupyter and Colab can show.

Anything outside that subset raises, so raw MyST never reaches a notebook.
"""

import re
from pathlib import Path

from pybtex.database import Entry, parse_file
from pybtex.richtext import Text

from .chapters import STATEMENTS, Chapter, chapter_number

_FENCE = re.compile(
    r"^(?P<fence>`{3,}|:{3,})\{(?P<name>[\w:-]+)\} *(?P<title>.*)\n"
    r"(?P<options>(?::[\w-]+:.*\n)*)(?P<body>(?:.*\n)*?)(?P=fence) *$",
    re.MULTILINE,
)


class Converter:
    """Converts one chapter's text, and remembers what it cites."""

    def __init__(self, chapter: Chapter, pages: list[Chapter], bibliography: Path) -> None:
        self.number = chapter_number(chapter.path.name)
        self.labels = {label: name for page in pages for label, name in page.labels.items()}
        self.entries = parse_file(bibliography, encoding="utf-8").entries
        self.cited: set[str] = set()

    def __call__(self, text: str) -> str:
        text = re.sub(r"\$\$ *\(([\w-]+)\) *$", self._equation, text, flags=re.MULTILINE)
        text = re.sub(r"^\([\w-]+\)= *\n", "", text, flags=re.MULTILINE)
        text = _FENCE.sub(self._directive, text)
        text = re.sub(r"\{([a-z:]+)\}`([^`]+)`", self._role, text)
        text = re.sub(r"\[([^\[\]]+)\]\([\w/.-]+\.md(#[\w-]+)?\)", r"\1", text)  # other pages
        if self.number:
            text = re.sub(r"\A\s*# ", f"# {self.number}. ", text)
        return re.sub(r"\n{3,}", "\n\n", text).strip()

    def references(self) -> str:
        """A section that lists the works cited so far."""
        items = sorted(_reference(self.entries[key]) for key in self.cited)
        return "\n\n".join(["## References", *items]) if items else ""

    def _equation(self, match: re.Match[str]) -> str:
        return rf"\tag{{{self.labels[match[1]][1]}}}" + "\n$$"

    def _directive(self, match: re.Match[str]) -> str:
        name, title = match["name"].removeprefix("prf:").removesuffix("-start"), match["title"]
        options = dict(re.findall(r":([\w-]+): *(.*)", match["options"]))
        body = _FENCE.sub(self._directive, match["body"]).strip()
        if name in ("exercise-end", "solution-end"):
            return ""
        if name == "exercise":
            return f"### {' '.join(self.labels[options['label']])}: {title}\n\n{body}"
        if name == "solution":
            return f"**Solution.**\n\n{body}"
        if name == "proof":
            return f"*Proof.*\n\n{body}\n\n∎"
        if name in STATEMENTS:
            title = " ".join(self.labels[options["label"]]) + f" ({title})" * bool(title)
        elif name != "admonition":
            raise ValueError(f"the notebook export does not know the directive {{{match['name']}}}")
        if "dropdown" in options.get("class", ""):
            return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
        # Rules, since a quotation's markers would end up inside displayed equations.
        return f"\n___\n\n**{title}**\n\n{body}\n\n___\n"

    def _role(self, match: re.Match[str]) -> str:
        role, target = match[1], match[2]
        if role == "eq":
            return f"({self.labels[target][1]})"
        if role in ("numref", "prf:ref"):
            return " ".join(self.labels[target])
        if role in ("cite:t", "cite:p"):
            keys = [key.strip() for key in target.split(",")]
            self.cited.update(keys)
            works = [
                (_authors(self.entries[key]), self.entries[key].fields["year"]) for key in keys
            ]
            if role == "cite:t":
                return ", ".join(f"{authors} ({year})" for authors, year in works)
            return "(" + "; ".join(f"{authors}, {year}" for authors, year in works) + ")"
        raise ValueError(f"the notebook export does not know the role {match[0]}")


def _surnames(entry: Entry) -> list[str]:
    names = [person.prelast_names + person.last_names for person in entry.persons["author"]]
    return [str(Text.from_latex(" ".join(name))) for name in names]


def _authors(entry: Entry) -> str:
    names = _surnames(entry)
    return " and ".join(names) if len(names) < 3 else f"{names[0]} et al."


def _reference(entry: Entry) -> str:
    fields = {key: str(Text.from_latex(value)) for key, value in entry.fields.items()}
    places = ("journal", "booktitle", "publisher", "howpublished", "volume", "pages")
    place = ", ".join(fields[key] for key in places if key in fields)
    return f"{', '.join(_surnames(entry))} ({fields['year']}). *{fields['title']}*. {place}."
