from types import SimpleNamespace

import pytest

from foldwise.applying import progress
from support import mixed_table


@pytest.mark.parametrize(
    ("writer", "name", "expected"),
    [
        ("to_csv", "t.csv", [0, 0.25, 0.5, 0.75, 1]),
        ("to_parquet", "t.parquet", [0, 0.25, 0.5, 0.75, 1]),
        ("to_csv", "t.csv.gz", [0, 1]),
    ],
)
def test_a_share_is_reported_where_the_rows_can_be_told(
    writer, name, expected, tmp_path, monkeypatch
):
    shares, table = [], mixed_table(4000)
    monkeypatch.setattr(progress, "report_share", shares.append)
    monkeypatch.setattr(progress, "BYTES_SAMPLED", 50_000)
    getattr(table, writer)(tmp_path / name, index=False)
    list(progress.with_progress(iter([SimpleNamespace(raw=table[:1000])] * 3), tmp_path / name))
    assert shares == pytest.approx(expected, abs=0.02)
