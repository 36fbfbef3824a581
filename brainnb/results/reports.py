"""A result's report, the index that links the reports, and tables of several results."""

import base64
import contextlib
import html
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from filelock import FileLock

from ..store import beside
from . import format1
from .legends import Legend
from .records import Result, finished
from .staleness import Stale, remedy, staleness

REPORT = "report.html"
_INDEX_TITLE = "brainnb results"
_MOST_ROWS = 40
IN_WORDS = "headline"  # in a summary
_DETAILS = "<!-- figures and tables -->"
_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:56em;margin:2em auto;padding:0 1em}"
    "h2{font-size:1.1em;margin:1.5em 0 .3em}img{max-width:100%}div{overflow-x:auto}"
    "td,th{padding:0 1.5em 0 0;vertical-align:top;text-align:left}pre{white-space:pre-wrap}"
    ".stale{border-left:4px solid #d55e00;padding-left:1em}summary{cursor:pointer;margin:.5em 0}"
    # JupyterLab adds a base, and forbids a page's links. So the index holds the reports too.
    "html:has(base) a{pointer-events:none;color:inherit;text-decoration:none}"
)


def _page(title: str, parts: Iterable[str]) -> str:
    title = html.escape(title)
    head = f"<!doctype html><meta charset=utf-8><title>{title}</title><style>{_STYLE}</style>"
    return "\n".join([head, f"<h1>{title}</h1>", *parts])


def in_words(summary: dict[str, Any], legend: Legend) -> list[tuple[str, str]]:
    """A label and a text for each headline number."""
    names = [name for name in headlines(summary) if name != IN_WORDS]
    return [(legend.label(name), legend.text(name, summary[name])) for name in names]


def legend_of(result: Result) -> Legend:
    return Legend(**result.record.get("legend", {}))


def _headline_table(result: Result, legend: Legend) -> str:
    rows = [
        f"<tr><td>{html.escape(label)}</td><td>{html.escape(text)}</td></tr>"
        for label, text in in_words(result.summary, legend)
    ]
    return f"{_paragraph(result.summary.get(IN_WORDS, ''))}<table>{''.join(rows)}</table>"


def _paragraph(text: Any) -> str:
    return f"<p>{html.escape(str(text))}</p>" if text else ""


def _title(folder_name: str, legend: Legend) -> str:
    variants = folder_name.split(".")[1:]
    return ", ".join([legend.title, *variants]) if legend.title else folder_name


def write_report(result: Result, folder_name: str, shown: Iterable[str], legend: Legend) -> None:
    """One page: the headlines, and the figures, tables and ``.txt`` files that the legend names."""
    parts = [_paragraph(legend.question), _headline_table(result, legend), _DETAILS]
    parts += ["<h2>Terms</h2>", _paragraph(legend.terms)] if legend.terms else []
    for name in (*shown, *sorted(file.name for file in result.folder.glob("*.txt"))):
        if not (about := legend.caption(name)):
            continue
        heading, file = html.escape(about[0]), result / name
        parts += [f"<h2>{heading}</h2>", _paragraph(about[1])]
        if file.suffix == ".png":
            picture = base64.b64encode(file.read_bytes()).decode()
            parts.append(f'<img alt="{heading}" src="data:image/png;base64,{picture}">')
        elif file.suffix == ".csv":
            parts.append(_table(file, legend))
        else:
            parts.append(_paragraph(file.read_text("utf-8", "replace")))
    (result / REPORT).write_text(_page(_title(folder_name, legend), parts), encoding="utf-8")


def _table(file: Path, legend: Legend) -> str:
    try:
        cells = pd.read_csv(file, dtype=str, keep_default_na=False)
    except pd.errors.EmptyDataError:
        cells = pd.DataFrame()
    if cells.empty:
        return "<p>There are none.</p>"
    first = cells.head(_MOST_ROWS)
    first = first.apply(lambda column: [_cell(legend, column.name, cell) for cell in column])
    table = first.rename(columns=legend.label).to_html(index=False, border=0)
    note = f"<p>The first {len(first)} of {len(cells)} rows of {html.escape(file.name)}.</p>"
    return f"<div>{table}</div>{note * (len(cells) > len(first))}"


def _cell(legend: Legend, column: Any, cell: str) -> str:
    """A cell without a point may be a name, such as 010, and stays as it is."""
    if re.fullmatch(r"-?\d+(\.\d+(e[-+]\d+)?|e-\d+)", cell):
        return legend.text(column, float(cell))
    return legend.text(column, {"True": True, "False": False}.get(cell, cell))


def write_executed_page(executed: Path) -> None:
    """An executed notebook as a page that needs no kernel or network, without the solutions."""
    import nbconvert
    import nbformat

    notebook = nbformat.read(executed, 4)
    notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                output.text = re.sub(
                    r"\r[^\r\n]*\r|\r[^\r\n]*\|[^\r\n]*\n?|\x1b\[A", "", output.text
                )
                if not output.text.strip():
                    cell.outputs.remove(output)
            elif "image/png" in output.get("data", {}):
                output.metadata["alt"] = output.data.get("text/plain", "A figure")
    page, _ = nbconvert.HTMLExporter(
        exclude_input_prompt=True, exclude_output_prompt=True
    ).from_notebook_node(notebook, {"metadata": {"name": executed.stem}})
    head, body = page.split("</head>", 1)
    offline = re.sub(r"<script.*?</script>", "", head, flags=re.S)
    executed.with_suffix(".html").write_text(f"{offline}</head>{body}", encoding="utf-8")


def headlines(summary: dict[str, Any]) -> dict[str, str]:
    """The single numbers and words of a summary, as text."""
    return {
        name: f"{value:.4g}" if isinstance(value, float) else str(value)
        for name, value in summary.items()
        if isinstance(value, str | int | float)
    }


def collect(*results_dirs: str | Path) -> pd.DataFrame:
    """Gather the results of a sweep.

    Parameters
    ----------
    *results_dirs : str or Path
        Folders that were given as ``results_dir``.

    Returns
    -------
    pandas.DataFrame
        A row for each result: the parameters that differ between them, and the headline numbers.
        If any result is stale, the column ``stale`` says why.
    """
    results = [result for folder in results_dirs for result in finished(folder)]
    if not results:
        raise FileNotFoundError(f"There is no result in {', '.join(map(str, results_dirs))}.")
    settings = pd.DataFrame([result.parameters for result in results])
    varied = settings.loc[:, settings.astype(str).nunique() > 1]
    numbers = pd.DataFrame(
        [{name: result.summary[name] for name in headlines(result.summary)} for result in results]
    )
    table = pd.concat([varied, numbers.drop(columns=varied.columns, errors="ignore")], axis=1)
    table.index = pd.Index([str(result.folder) for result in results], name="result")
    reasons = [stale.reason if (stale := staleness(result)) else "" for result in results]
    if any(reasons):
        table["stale"] = reasons
    return table.drop(columns=["results_dir", "inputs_dir"], errors="ignore")


def write_index(results_dir: Path) -> tuple[Path, dict[Result, Stale]]:
    """Write the page that links every report, and marks the stale results. Return both."""
    with FileLock(results_dir / ".index.lock"):
        index = results_dir / "index.html"
        if index.exists() and f"<title>{_INDEX_TITLE}</title>".encode() not in index.read_bytes():
            index = results_dir / "brainnb-index.html"  # that one is the user's
        stale = {one: why for one in finished(results_dir) if (why := staleness(one))}
        entries = (_index_entry(one, stale.get(one)) for one in finished(results_dir))
        page = _page(_INDEX_TITLE, entries)
        beside(index, "new").write_text(page, encoding="utf-8")
        beside(index, "new").replace(index)
    return index, stale


def _index_entry(result: Result, stale: Stale | None) -> str:
    record, name = result.record, result.folder.name
    legend = legend_of(result)
    page = f"{record['notebook']}.html" if format1.is_old(record) else REPORT
    title = html.escape(_title(name, legend))
    parts = [f'<h2><a href="{quote(f"{name}/{page}")}">{title}</a></h2>']
    if stale:
        parts.append(
            f"<div class=stale><b>Stale:</b> {html.escape(stale.reason)}. To renew it, run:"
            f"<pre>{html.escape(remedy(stale))}</pre></div>"
        )
    elif format1.is_old(record):
        parts.append("<p>Made by brainnb 0.1.0, with that release's code.</p>")
    with contextlib.suppress(OSError, ValueError):  # a damaged summary has made it stale
        parts.append(_headline_table(result, legend))
        if details := (result / REPORT).read_text("utf-8").partition(_DETAILS)[2].strip():
            parts.append(f"<details><summary>Figures and tables</summary>{details}</details>")
    return "\n".join(parts)
