import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainnb.results import declaration, notebooks, parameters


def values_of(number, **given):
    return declaration.read_declaration(notebooks.find(number), given).values


def test_a_files_values_are_read_as_typed(tmp_path):
    (tmp_path / "lab.yml").write_text(
        "subjects: [010, 012]\nignore_events:\n  - 010\n  - yes\n  - 1.50\n  - null\n"
        "label_column: no\ntemplate_head: yes\nalpha: 1e-3\nn_people: 010\nrings:\n"
    )
    read = parameters.read_file(tmp_path / "lab.yml")
    mapping, recordings = values_of("04", **read), values_of("07", **read)
    assert mapping["subjects"] == ["010", "012"]
    assert (mapping["alpha"], mapping["n_people"], mapping["rings"]) == (0.001, 10, None)
    assert recordings["ignore_events"] == ["010", "yes", "1.50", "null"]
    assert recordings["label_column"] == "no" and recordings["template_head"] is True


@pytest.mark.parametrize(
    ("line", "value", "expected"),
    [
        ("x: Optional[list[str]] = None", "08", ["08"]),
        ("x: Optional[list[str]] = None", "[010, no]", ["010", "no"]),
        ("x: Optional[list[str]] = None", 3, ["3"]),
        ("x: Optional[list[str]] = None", "None", None),
        ("x: Union[int, list[int]] = 1", "[0, 07]", [0, 7]),
        ("x: Union[int, list[int]] = 1", "3", 3),
        ("x = [0.5]", "[1, 2.5]", [1.0, 2.5]),
        ("x = True", "false", False),
        ("x = 'a'", "none", "none"),
        ("x = 'a'", "[b]", "[b]"),
        ("x = 1.0", "-2", -2.0),
        ("x = None", "2", 2),
        ("x = None", "02", "02"),
        ("x: float = 1\nx = 2", "2.5", 2.5),
    ],
)
def test_a_value_gets_its_parameters_type(line, value, expected):
    typed = parameters.typed_values({"x": value}, parameters.parse_cell(line))["x"]
    assert repr(typed) == repr(expected)


@pytest.mark.parametrize(
    ("line", "value"),
    [("x = 1", "1.5"), ("x = 1", True), ("x = 1.0", "nan"), ("x: list[str] = []", [True])],
)
def test_a_value_of_another_type_is_refused(line, value):
    with pytest.raises(ValueError, match="it must be"):
        parameters.typed_values({"x": value}, parameters.parse_cell(line))


@given(st.lists(st.sampled_from(["010", "1e3", "0x1f", "no", "On", "null", "1_0", "a/b", "1:30"])))
def test_any_list_of_words_stays_as_typed(words):
    known = parameters.parse_cell("x: list[str] = []")
    assert parameters.typed_values({"x": f"[{', '.join(words)}]"}, known) == {"x": words}


def test_a_saved_syntax_error_hides_no_parameter():
    found = parameters.parse_cell('corpus = "sample\nband = 14')
    assert list(found) == ["corpus", "band"] and found["band"].default == 14
