"""Stata and SPSS files."""

import warnings
from collections.abc import Iterator

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.reading import limits
from foldwise.reading.sources.source import File, FileSource, Request, sliced

SPSS_STARTS = (b"$FL2", b"$FL3")


class Statistical(FileSource):
    """A column whose every value has a label is a category of those labels. One where only a few
    have, as 99 for "refused" among ages, keeps its numbers.
    """

    @staticmethod
    def recognises(file: File) -> bool:
        return file.start.startswith((b"<stata_dta>", *SPSS_STARTS)) or file.suffix == ".dta"

    def __init__(self, file: File, request: Request) -> None:
        is_spss = file.start.startswith(SPSS_STARTS)
        super().__init__(file, "spss" if is_spss else "stata", request)
        limits.check_bytes(file.path.stat().st_size)
        read = pd.read_spss if is_spss else pd.read_stata
        try:
            with warnings.catch_warnings(action="ignore"):
                frame = read(file.path, convert_categoricals=False)
                try:
                    labelled = read(file.path, convert_categoricals=True)
                except ValueError:
                    labelled = frame  # pandas refuses labels that two values share
        except ImportError:
            problem = f"{self.name} is an SPSS file, and pyreadstat is not installed."
            raise InputError(problem, "Install it: pip install 'foldwise[spss]'") from None
        # pyreadstat's errors have no base class of their own.
        except Exception as error:  # noqa: BLE001
            raise self.damaged("SPSS" if is_spss else "Stata", error) from None
        for name, cells in labelled.select_dtypes("category").items():
            if all(isinstance(label, str) for label in cells.dropna().unique()):
                frame[name] = cells.cat.remove_unused_categories()
        self.header = list(frame.columns)
        self.frame = frame.set_axis(range(frame.shape[1]), axis=1)
        self.frame.index = pd.RangeIndex(1, len(frame) + 1)

    def read(self) -> Iterator[pd.DataFrame]:
        return sliced(self.frame, self.request.whole)
