import pytest

from foldwise.reading import ReadOptions, read_table


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads text or bytes as a file, with options."""
    return lambda content, target=None, name="table.csv", **options: read_table(
        saved(content, name), ReadOptions(**options), target
    )


@pytest.fixture
def column(read):
    """Reads cells as the column `name` of a file, beside a column that settles nothing."""

    def read_column(cells, name="x", **options):
        rows = [f'"{cell}",{"ab"[at % 2]}' for at, cell in enumerate(cells)]
        return read("\n".join([f"{name},other", *rows]), header_row=1, **options)

    return read_column
