from brainnb.results import reports
from brainnb.results.legends import Legend
from brainnb.results.records import Result

LEGEND = Legend.read(
    "# 11 Mine\n\n**Does it work?**",
    "| file | title | caption |\n| --- | --- | --- |\n| `layer_*.csv` | Layer * | <Seen> |\n"
    "| `wer_*` | word error of * (%) |",
)


def test_a_report_has_words_and_units_and_only_the_files_that_its_legend_names(tmp_path):
    summary = '{"wer_a": 0.182, "model": "/home/ann/mine.py:make", "is_new": true, "size": 1500}'
    (tmp_path / "summary.json").write_text(summary)
    (tmp_path / "layer_2.csv").write_text("subject,wer_b,e_II\n010,0.5,4.2e-07\n<b>,,1e-09\n")
    (tmp_path / "toy.csv").write_text("hidden\n1\n")
    reports.write_report(Result(tmp_path), "11_mine.wide", ["toy.csv", "layer_2.csv"], LEGEND)
    page = (tmp_path / "report.html").read_text()
    assert not any(text in page for text in ("hidden", "/home", "<b>", "nan"))
    for text in ("11 Mine, wide", "Does it work?", "Layer 2", "&lt;Seen&gt;", "1,500"):
        assert f">{text}<" in page
    for text in (
        "word error of a (%)",
        "18.2",
        "word error of b (%)",
        "50",
        "010",
        "4.2e-07",
        "yes",
    ):
        assert f">{text}<" in page
