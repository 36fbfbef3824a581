"""An MkDocs hook that adds the executed notebooks in ``$BRAINNB_SITE_RESULTS`` to the manual."""

import os
from pathlib import Path

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter

_LEFT_OUT = {"solution", "declaration", "legend", "injected-parameters"}


def _executed() -> list[Path]:
    folder = os.environ.get("BRAINNB_SITE_RESULTS")
    found = sorted(Path(folder, "executed").glob("[0-9][0-9]_*.ipynb")) if folder else []
    return [path for path in found if "." not in path.stem]  # no variant, and no failed run


def on_config(config: MkDocsConfig) -> None:
    if pages := [f"notebooks/{path.stem}.md" for path in _executed()]:
        config.nav.append({"Notebooks": pages})


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path in _executed():
        notebook = nbformat.read(path, 4)
        notebook.cells = [cell for cell in notebook.cells if not _LEFT_OUT & {*cell.metadata.tags}]
        for cell in notebook.cells:
            if "outputs" in cell:
                cell.outputs = [one for one in cell.outputs if one.get("name") != "stderr"]
        text, found = MarkdownExporter().from_notebook_node(notebook, {"unique_key": path.stem})
        for name, content in {f"{path.stem}.md": text, **found["outputs"]}.items():
            files.append(File.generated(config, f"notebooks/{name}", content=content))
