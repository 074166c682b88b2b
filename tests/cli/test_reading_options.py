import argparse

import pytest

from foldwise import InputError
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.reading import ReadOptions


def parsed(line):
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    return reading_values(parser.parse_args(line.split()))


def test_only_what_is_given_overrides_a_problem_file():
    assert parsed("") == {}


def test_every_option_has_a_flag():
    values = parsed(
        "--encoding shift-jis --sheet 2 --delimiter tab --header-row 2 --no-header --names a,b "
        "--first-row 4 --last-row 9 --skip-ragged --decimal , --day-first --missing -200 "
        "--missing a=? --keep-case a --type a=b=text --table t --query q --keep-totals "
        "--not-missing -999"
    )
    assert values.keys() == ReadOptions.model_fields.keys()
    options = ReadOptions(**values | {"no_header": False, "query": None})
    assert (options.delimiter, options.names, options.date_order) == ("\t", ("a", "b"), "dmy")
    assert (options.missing, options.types) == (("-200", "a=?"), {"a=b": "text"})
    other = options.for_other_file()
    assert (other.decimal, other.sheet, other.last_row) == (",", None, None)


@pytest.mark.parametrize(
    "line",
    [
        *("--encoding zip", "--delimiter ;;", "--decimal x", "--type a=float", "--header-row 0"),
        *("--header-row 2 --no-header", "--header-row 3 --first-row 2"),
    ],
)
def test_bad_values_are_input_errors(line):
    with pytest.raises(InputError):
        ReadOptions(**parsed(line))
