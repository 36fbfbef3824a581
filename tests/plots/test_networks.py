import numpy as np
import pandas as pd

from brainnb import plots


def test_differences_are_drawn_in_percentage_points():
    table = pd.DataFrame(
        [["sentences", "BN5", -0.02, -0.05, 0.01]],
        columns=["task", "architecture", "difference", "low", "high"],
    )
    axis = plots.differences(table).axes[0]
    np.testing.assert_allclose(axis.lines[0].get_xdata(), [-2])
    np.testing.assert_allclose(axis.collections[0].get_segments()[0][:, 0], [-5, 1])


def test_a_tree_that_is_cut_says_how_many_states_it_hides():
    def leaf(output):
        return {"output": output, "frames": 10}

    fork = {"question": "left is nasal", "yes": leaf(1), "no": leaf(2), "frames": 20}
    tree = {"question": "right is a vowel", "yes": fork, "no": leaf(3), "frames": 30}
    texts = [text.get_text() for text in plots.decision_tree({"t/1": tree}, "t/1", 1).axes[0].texts]
    assert "2 more states (20 frames)" in texts and "state 3 (10 frames)" in texts
