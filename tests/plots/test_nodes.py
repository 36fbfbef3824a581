import pandas as pd

from brainnb import plots


def test_layers_are_drawn_by_relative_depth_and_the_input_as_a_level():
    table = pd.DataFrame(
        {
            "role": ["model"] * 3 + ["input"] + ["beside"] * 2,
            "layer": ["L2", "L3", "L4", "FBK", "CNN", "T1"],
            "score": [1.0, 2, 3, 9, 5, 6],
        }
    )
    lines = plots.by_layer(table, "score", "Title", "unit").axes[0].lines
    assert {line.get_label(): line.get_xydata().tolist() for line in lines} == {
        "model": [[0, 1], [1, 2], [2, 3]],
        "input (log-mel)": [[0, 9], [1, 9]],
        "beside": [[0, 5], [2, 6]],
    }
