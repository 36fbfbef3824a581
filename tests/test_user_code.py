import sys
from pathlib import Path

from small_notebooks import COUNT, write_notebook

from brainnb import user_code


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_local_imports_are_followed_and_nothing_else(tmp_path):
    used = {
        "mine.py": "import numpy, brainnb.models\ndef make():\n    from nets.deep import Net",
        "nets/__init__.py": "",
        "nets/deep/__init__.py": "from .. import blocks\nfrom .wide import *",
        "nets/deep/wide.py": "import mine, sizes",
        "nets/blocks.py": "",
        "sizes.py": "not Python (",
    }
    write(tmp_path, used | {"other.py": "", "nets/unused.py": "", "brainnb/__init__.py": ""})
    assert set(user_code.files_of(tmp_path / "mine.py")) == {tmp_path / name for name in used}


def test_an_edit_to_an_imported_file_counts_in_the_same_session(tmp_path):
    write(tmp_path, {"mine.py": "from my_own_sizes import WIDTH", "my_own_sizes.py": "WIDTH = 1"})
    search_path = list(sys.path)
    assert user_code.run(tmp_path / "mine.py")["WIDTH"] == 1
    write(tmp_path, {"my_own_sizes.py": "WIDTH = 20"})
    assert user_code.run(tmp_path / "mine.py")["WIDTH"] == 20 and sys.path == search_path


def test_an_edit_to_an_imported_file_makes_a_result_stale(command):
    write(Path(), {"mine.py": "import net", "net.py": "WIDTH = 1"})
    write_notebook("count", COUNT, 'reads("texts")', 'reads("texts", "label")')
    arguments = "run count -p label mine.py:make"
    command(arguments)
    assert "is up to date" in command(arguments)
    write(Path(), {"net.py": "WIDTH = 20"})
    assert "the files of label have changed" in command(arguments)
