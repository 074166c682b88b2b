"""From names as written to names that are distinct, and from a user's spelling to one of them."""

from collections.abc import Collection

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.findings import Finding
from foldwise.runtime.cell_text import name_key, tidy_name
from foldwise.runtime.cells import unused_name


class UnknownColumn(InputError):
    def beside(self, findings: list[Finding]) -> UnknownColumn:
        """The error, with the doubt about the file's encoding that may be its cause."""
        doubts = [each.message for each in findings if each.code == "guessed_encoding"]
        return UnknownColumn(self.problem, " ".join([self.hint, *doubts[:1]]))


def distinct_names(header: dict[int, str]) -> tuple[list[str], list[Finding]]:
    """Blank and repeated names become what pd.read_csv makes of them: Unnamed: 0 and a.1."""
    written = [tidy_name(name) or f"Unnamed: {place}" for place, name in header.items()]
    taken, seen = set(written), set()
    names, renamed = [], []
    for name in written:
        if name in seen:
            name = unused_name(name, taken)
            taken.add(name)
            renamed.append(name)
        seen.add(name)
        names.append(name)
    message = f"Repeated column names are numbered: {listed(renamed)}."
    return names, [Finding("renamed_columns", "note", message, renamed)] if renamed else []


def resolve(name: str, names: Collection[str]) -> str:
    """The column that the user means, whatever the case and padding."""
    if tidy_name(name) in names:
        return tidy_name(name)
    near = [known for known in names if name_key(known) == name_key(name)]
    if len(near) > 1:
        raise InputError(f"'{name}' could be {listed(near)}.", "Write it exactly, in its case.")
    if not near:
        raise UnknownColumn(*unknown_name("column", name, names).args)
    return near[0]


def markers_by_column(
    given: Collection[str], names: list[str], strict: bool
) -> dict[str, list[str]]:
    """The markers of each column, from options such as -200 and age=-1."""
    markers: dict[str, list[str]] = {name: [] for name in names}
    for option in given:
        column, _, value = option.rpartition("=")
        if not any(map(str.isalnum, column)):
            chosen, value = names, option
        elif strict or name_key(column) in map(name_key, names):
            chosen = [resolve(column, names)]
        else:
            continue
        for name in chosen:
            markers[name].append(value.strip())
    return markers
