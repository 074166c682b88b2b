import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from foldwise.core.errors import InputError
from foldwise.tracking.store import open_store, start_store
from foldwise.tracking.workspace import Workspace, replacing
from processes import names_in


def test_naming_a_workspace_touches_nothing(tmp_path):
    Workspace(tmp_path / "new").check_format()
    assert list(tmp_path.iterdir()) == []


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    Workspace(tmp_path).prepare()
    marker = tmp_path / "mlruns" / "workspace.json"
    assert json.loads(marker.read_text()) == {"format": 1}
    marker.write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2, from a newer foldwise"):
        Workspace(tmp_path).prepare()
    assert marker.read_text() == '{"format": 2}'


def test_a_file_is_no_workspace(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        Workspace(tmp_path / "file").prepare()


@pytest.mark.parametrize("name", ["../../out", "..", "価" * 120])
def test_a_report_stays_inside_the_workspace(tmp_path, name):
    path = Workspace(tmp_path).report_path(name, "abc")
    path.write_text("page")
    assert path.resolve().parent.parent == tmp_path / "reports"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_full_database_is_explained_through_a_library_s_wrapping(tmp_path):
    with (
        pytest.raises(InputError, match="the disk is full"),
        Workspace(tmp_path).explaining_faults(),
        closing(sqlite3.connect(tmp_path / "small.db")) as database,
    ):
        try:
            database.executescript(
                "PRAGMA max_page_count = 3; CREATE TABLE t AS SELECT zeroblob(100000)"
            )
        except sqlite3.Error as error:
            raise RuntimeError("wrapped") from error


def test_other_errors_are_not_blamed_on_the_disk(tmp_path):
    with pytest.raises(FileNotFoundError), Workspace(tmp_path).explaining_faults():
        Path(tmp_path, "absent").read_text()


def test_a_damaged_store_is_named(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.prepare()
    workspace.database.write_text("not a database" * 100)
    with pytest.raises(InputError, match="is damaged"):
        start_store(workspace)


def test_a_new_store_keeps_nothing_under_the_current_folder(tmp_path):
    workspace = Workspace(tmp_path)
    with open_store(workspace) as store:
        [default] = store.client.search_experiments()
    assert default.artifact_location == (workspace.artifacts / "0").as_uri()
    assert names_in(workspace.home) == ["locks", "mlflow.db", "workspace.json"]
