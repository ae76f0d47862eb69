"""The Sphinx extension: chapter numbers, the execution cache, and notebooks to download."""

import os
import sys
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

from .cache import cache_folder
from .chapters import Chapter, chapter_number
from .notebooks import export_all


def prepare_execution(app: Sphinx, config: Config) -> None:
    config.nb_execution_cache_path = str(cache_folder(Path(app.srcdir)))
    os.environ["NLSBOOK_PROGRESS"] = "0"
    # This environment's kernel must win over any that the user has registered as "python3".
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))


def number_by_file_name(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Replace each chapter's position in the table of contents by its own number."""
    for name, sections in env.toc_secnumbers.items():
        number = chapter_number(name)
        if number is None:
            continue
        for table in [sections, *env.toc_fignumbers.get(name, {}).values()]:
            table.update({key: (number, *old[1:]) for key, old in table.items() if old})
        for node in [env.titles[name], *env.tocs[name].findall(nodes.reference)]:
            if node.get("secnumber"):
                node["secnumber"] = [number, *node["secnumber"][1:]]
    return []


def offer_notebooks(app: Sphinx, doctree: nodes.document) -> None:
    chapter = Chapter(Path(app.env.doc2path(app.env.docname)))
    if not chapter.code_cells:
        return
    name = chapter.path.stem
    links = f'<a href="../notebooks/{name}.ipynb" download>Download the notebook</a>'
    if chapter.exercises:
        links += (
            f' <a href="../notebooks/solved/{name}.ipynb" download="{name}-solved.ipynb">'
            "With solutions</a>"
        )
    section = next(doctree.findall(nodes.section))
    section.insert(1, nodes.raw("", f'<p class="nls-downloads">{links}</p>', format="html"))


def write_notebooks(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        export_all(Path(app.srcdir), Path(app.outdir, "notebooks"))


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", prepare_execution)
    app.connect("env-get-updated", number_by_file_name, priority=900)
    app.connect("doctree-read", offer_notebooks)
    app.connect("build-finished", write_notebooks)
    return {"parallel_read_safe": True}
