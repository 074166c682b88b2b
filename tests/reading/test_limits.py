"""Past a limit, a file is refused before it can fill the memory."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from foldwise import InputError
from foldwise.reading import ReadOptions, limits, read_batches

# Each file below would take several times this much if it were read.
MEMORY_CAP = 1_000_000_000
READ_UNDER_A_CAP = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
from foldwise.reading import ReadOptions, read_table
from foldwise import InputError
problems = {}
for path in sys.argv[2:]:
    try:
        problems[path] = f"read {len(read_table(path, ReadOptions()).raw)}"
    except InputError as error:
        problems[path] = error.problem
print(json.dumps(problems))
"""


def packed(path, start, piece, times):
    """A gzip file may be many packed pieces in a row, which makes a huge one quick to write."""
    path.write_bytes(gzip.compress(start) + gzip.compress(piece) * times)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_huge_files_are_refused_under_a_memory_cap(tmp_path):
    packed(tmp_path / "rows.csv.gz", b"a,b\n", b"1,2\n" * 1_000_000, 400)
    packed(tmp_path / "cells.csv.gz", b"a," * 99 + b"a\n", (b"1," * 99 + b"1\n") * 10_000, 210)
    packed(tmp_path / "line.csv.gz", b"a,b\n1,", b"x" * 4_000_000, 1000)
    packed(tmp_path / "bytes.csv.gz", b"a,b\n", (b"1," + b"x" * 40_000 + b"\n") * 100, 1000)
    (tmp_path / "columns.csv").write_text("a," * 500_000 + "\n" + "1," * 500_000)
    (tmp_path / "cell.csv").write_text("a,b\n1,x\n2," + "x" * (limits.CELL_LENGTH + 1))
    (tmp_path / "small.csv").write_text("a,b\n1,x\n")
    with xlsxwriter.Workbook(tmp_path / "corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write("XFD1048576", "stray")
    repeated = pa.DictionaryArray.from_arrays(np.zeros(50_000, "int32"), ["x" * 100_000])
    pq.write_table(pa.table({"a": repeated}), tmp_path / "text.parquet", store_schema=False)
    pq.write_table(pa.table({"a": pa.nulls(limits.ROWS + 1)}), tmp_path / "rows.parquet")
    expected = {
        "rows.csv.gz": "10,000,000 rows",
        "cells.csv.gz": "200,000,000 cells",
        "line.csv.gz": "characters in a line",
        "bytes.csv.gz": "bytes unpacked",
        "columns.csv": "20,000 columns",
        "cell.csv": "characters in a cell",
        "corner.xlsx": "row 1,048,576 and column 16,384",
        "text.parquet": "bytes unpacked",
        "rows.parquet": "10,000,000 rows",
        "small.csv": "read 1",
    }
    command = [sys.executable, "-c", READ_UNDER_A_CAP, str(MEMORY_CAP), *expected]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    for name, problem in json.loads(done.stdout).items():
        assert expected[name] in problem, name


def test_batches_take_more_rows_than_can_be_held(read, saved, monkeypatch):
    content = "a,b\n" + "1.5,x\n" * 50
    trained = read(content)
    monkeypatch.setattr(limits, "ROWS", 49)
    with pytest.raises(InputError, match="49 rows"):
        read(content)
    specs = list(trained.columns.values())
    batches = read_batches(saved(content), specs, trained.layout, ReadOptions())
    assert sum(len(batch.typed) for batch in batches) == 50
