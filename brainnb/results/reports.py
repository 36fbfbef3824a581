"""HTML reports, and the index that links them."""

import html
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from filelock import FileLock

from .records import Result

_STYLE = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:46em;margin:2em auto;padding:0 1em}"
    "td{padding:0 2em 0 0;vertical-align:top}h2{font-size:1.1em;margin:1.5em 0 .3em}"
)


def write_report(executed: Path, target: Path) -> None:
    """A page that needs neither a kernel nor a network, without solutions or progress bars."""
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
    target.write_text(f"{offline}</head>{body}", encoding="utf-8")


def headlines(summary: dict[str, Any]) -> dict[str, str]:
    """The single numbers and words of a summary, as text."""
    return {
        name: f"{value:.4g}" if isinstance(value, float) else str(value)
        for name, value in summary.items()
        if isinstance(value, str | int | float)
    }


def finished(results_dir: str | Path) -> list[Result]:
    return [Result(file.parent) for file in sorted(Path(results_dir).glob("0*/record.json"))]


def collect(*results_dirs: str | Path) -> pd.DataFrame:
    """One row for each result: the parameters that differ between them, and the headlines."""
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
    return table.drop(columns=["results_dir", "inputs_dir"], errors="ignore")


def write_index(results_dir: Path) -> Path:
    index = results_dir / "index.html"
    with FileLock(results_dir / ".index.lock"):
        parts = [
            "<!doctype html><meta charset=utf-8><title>brainnb "
            f"results</title><style>{_STYLE}</style>"
        ]
        parts.append("<h1>brainnb results</h1>")
        for result in finished(results_dir):
            name = result.folder.name
            page = next((file.name for file in result.folder.glob("*.html")), "")
            parts.append(
                f'<h2><a href="{quote(f"{name}/{page}")}">{html.escape(name)}</a></h2><table>'
            )
            for key, value in headlines(result.summary).items():
                parts.append(f"<tr><td>{html.escape(key)}</td><td>{html.escape(value)}</td></tr>")
            parts.append("</table>")
        index.with_name(".index.html").write_text("\n".join(parts), encoding="utf-8")
        index.with_name(".index.html").replace(index)
    return index
