import matplotlib
import pandas as pd

from brainnb import plots
from brainnb.plots.canvas import STYLE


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


def test_a_second_models_layers_have_ticks_of_their_own():
    layers = {"model": ["L2", "L3"], "beside": ["CNN", "T1", "T2"]}
    rows = [(role, name, 1.0) for role, names in layers.items() for name in names]
    table = pd.DataFrame(rows, columns=["role", "layer", "score"]).assign(labelling="phone")
    with matplotlib.rc_context(STYLE):
        (axis,) = plots.by_layer(table, "score", "", "").axes
        axis.figure.draw_without_rendering()
    assert axis.title.get_window_extent().y0 >= axis.child_axes[0].get_tightbbox().y1
    ticks = [[one.get_text() for one in own.get_xticklabels()] for own in (axis, *axis.child_axes)]
    assert ticks == list(layers.values())
