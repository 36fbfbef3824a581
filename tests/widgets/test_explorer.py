import numpy as np
from PIL import Image

from brainnb.plots.canvas import quick_figure
from brainnb.plots.pictures import RING
from brainnb.widgets.explorer import Explorer, choice


def explorer():
    def view(person, word):
        figure, (axis,) = quick_figure(f"{word} at -100 ms", (2, 1), (0.1, 0.1, 0.8, 0.6))
        axis.plot(0, 0, **RING)
        return figure

    heard = {"ann": ["cat", "dog"], "bob": ["ant", "cat", "dog"], "cy": ["eel"]}
    controls = {"person": choice(heard), "word": choice()}
    return Explorer(controls, [view], {"word": lambda person: heard[person]})


def has_ring(path):
    red, green, _ = np.asarray(Image.open(path).convert("RGB"), int).T
    return (green - red > 100).any()


def test_the_word_stays_when_the_person_changes():
    person, word = explorer().controls.values()
    word.value, person.value = "dog", "bob"
    assert word.value == "dog"
    person.value = "cy"
    assert word.value == "eel"


def test_a_saved_figure_is_fit_for_print_and_its_name_keeps_a_minus(tmp_path):
    shown = explorer()
    (path,) = shown.save(tmp_path, "png")
    assert path.name == "cat-at-minus-100-ms-1.png" and Image.open(path).width == 600
    next(iter(shown.figures.values())).savefig(tmp_path / "after.png")
    assert not has_ring(path) and has_ring(tmp_path / "after.png")


def test_a_failed_save_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    button, _, note = explorer().widget.children[-1].children
    (tmp_path / "figures").write_text("a file is in the way")
    button.click()
    assert note.value.startswith("Not saved")
