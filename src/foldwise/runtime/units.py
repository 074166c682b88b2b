"""Units, multiples and currencies beside a number, and the conversions that are certain."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.runtime.cell_text import TEXT, bytes_of, map_distinct
from foldwise.runtime.numerals import CURRENCY, SECONDS_IN, bare, read_numbers

_SCALES: dict[str, dict[str, float]] = {
    "mass": {"mg": 1e-3, "g": 1, "kg kgs": 1e3, "oz": 28.349523125, "lb lbs": 453.59237},
    "length": {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "ft": 0.3048, "mi miles": 1609.344},
    "volume": {"ml": 1, "cl": 10, "l": 1e3},
    "energy": {"wh": 1, "kwh": 1e3, "mwh": 1e6},
    "speed": {"km/h kph kmh": 1, "mph": 1.609344, "m/s": 3.6},
    "area": {"m2 sqm": 1, "sqft ft2": 0.09290304, "ha": 1e4, "km2": 1e6},
    "months": {"month months": 1, "year years yr yrs": 12},
    # No one factor converts these: a kilobyte has two sizes, and degrees have two zeros.
    **{name: {name: 1} for name in ("kb", "mb", "gb", "tb", "°c", "°f")},
}
# Each unit's dimension, and its size within that.
UNITS = {name: ("time", size) for name, size in SECONDS_IN.items()} | {
    name: (dimension, size)
    for dimension, sizes in _SCALES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_MULTIPLES = {
    "k K thousand Thousand тыс 千": 1e3,
    "万 萬 만": 1e4,
    "lakh Lakh lakhs Lakhs lac Lac": 1e5,
    "M MM mn Mn mln Mio million Million млн 百万": 1e6,
    "crore Crore Cr": 1e7,
    "億 亿 억": 1e8,
    "B bn Bn Mrd billion Billion млрд": 1e9,
    "T tn trillion Trillion 兆": 1e12,
}
MULTIPLES = {name: size for names, size in _MULTIPLES.items() for name in names.split()}
_CODES = (
    "CHF CAD AUD NZD BRL MXN ARS CLP COP SEK NOK DKK PLN CZK HUF RON UAH ZAR NGN EGP KES AED SAR "
    "HKD SGD TWD MYR IDR PHP PKR"
)
# Each way to write a currency, and the sign that stands for it.
CURRENCIES = {
    **{"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "KRW": "₩"},
    **{"RUB": "₽", "руб": "₽", "TRY": "₺", "VND": "₫", "ILS": "₪", "THB": "฿", "원": "₩"},
    **{"CNY": "元", "RMB": "元", "元": "元", "R$": "BRL", "A$": "AUD", "AU$": "AUD", "C$": "CAD"},
    **{"CA$": "CAD", "NZ$": "NZD", "HK$": "HKD", "S$": "SGD", "NT$": "TWD", "MX$": "MXN"},
    **{"zł": "PLN", "Kč": "CZK", "₴": "UAH", "₦": "NGN", "₱": "PHP", "RM": "MYR", "Rp": "IDR"},
    **{code: code for code in (*_CODES.split(), "kr", "Rs")},
}
# What stands for a unit in a cell such as 12.5* or 340[2], whose mark points to a footnote.
FOOTNOTE = "*"
_SIGNS = {sign: sign for sign in CURRENCY + "%"} | {"円": "¥", "\\": "¥"}
_WITHOUT_CURRENCY = dict.fromkeys(map(ord, CURRENCY))
_PREFIXED = re.compile(r"([A-Za-z]{2,3}|[A-Z]{1,2}\$|[₴₦₱])\.? ?([-−(]?\d.*)")
# Statistical offices flag estimated and provisional figures with e and p.
_FOOTNOTED = re.compile(r"(.*[\d%])(?: ?(?:[*†‡]+|\[\w{1,2}\]))+|(.*\d) (?:e|p|ep)")
_SUFFIXED = re.compile(r"(.*\d) ?((?:[^\W\d]|°)[\w/]*)\.? ?(\)?)")


@lru_cache(maxsize=2**16)
def split_unit(cell: str) -> tuple[str, str]:
    """A cell's number and its known unit, multiple or currency code; else the cell and "".

    >>> [split_unit(cell) for cell in ("$31.6k", "2 KG", "€5m", "EUR 7", "85123B")]
    [('31.6', 'k'), ('2', 'kg'), ('5', 'M'), ('7', 'EUR'), ('85123B', '')]
    """
    if (match := _PREFIXED.fullmatch(cell)) and match[1] in CURRENCIES:
        return match[2], match[1]
    if match := _FOOTNOTED.fullmatch(cell):
        return match[1] or match[2], FOOTNOTE
    unsigned = re.sub("(?<=[万亿])元$", "", cell.translate(_WITHOUT_CURRENCY).strip())
    if not (match := _SUFFIXED.fullmatch(unsigned)):
        return cell, ""
    number, unit = match[1] + match[3], match[2]
    if unsigned != cell and unit in ("m", "b"):
        unit = unit.upper()
    if unit in MULTIPLES:
        # Five digits and a letter are a code.
        return (cell, "") if re.search(r"^\D*\d{5}", number) else (number, unit)
    if unit in CURRENCIES:
        return number, unit
    return (number, unit.lower()) if unit.lower() in UNITS else (cell, "")


def factor(unit: str, column_unit: str) -> float | None:
    """What turns a number in `unit` into one in the column's, where that is certain."""
    if unit == FOOTNOTE:
        return 1
    if unit in CURRENCIES:
        same = not column_unit or CURRENCIES.get(column_unit) == CURRENCIES[unit]
        return 1 if same else None
    if unit in MULTIPLES:
        if not column_unit or column_unit in CURRENCIES:
            return MULTIPLES[unit]
        return MULTIPLES[unit] / MULTIPLES[column_unit] if column_unit in MULTIPLES else None
    theirs, ours = UNITS.get(unit), UNITS.get(column_unit.lower())
    return theirs[1] / ours[1] if theirs and ours and theirs[0] == ours[0] else None


def read_converted(text: pa.Array, decimal: str, unit: str) -> NDArray[np.float64]:
    """Cells that carry a multiple or another unit, in `unit`. NaN for any other cell."""
    text = bare(text)
    numbers = read_numbers(without_units(text), decimal)
    factors = map_distinct(text, lambda cell: factor(split_unit(cell)[1], unit), pa.float64())
    # Rounded, so that 19.6k is 19600 and not its neighbour among floats.
    products = numbers * factors.to_numpy(zero_copy_only=False)
    return np.array([float(f"{product:.15g}") for product in products.tolist()])


def without_units(text: pa.Array) -> pa.Array:
    return (
        map_distinct(text, lambda cell: split_unit(cell)[0], TEXT) if _has_letters(text) else text
    )


def signs_in(text: pa.Array, unit: str) -> set[str]:
    """The currencies and percent signs in a column, and the units that `unit` cannot take in."""
    text = bare(text)
    rest = bare(text, unit) if unit else text
    data = bytes_of(rest).tobytes()
    found = {sign for written, sign in _SIGNS.items() if written.encode() in data}
    if _has_letters(rest):
        lettered = text.filter(pc.match_substring_regex(rest, r"\pL|[°₴₦₱]")).unique().to_pylist()
        for other in {split_unit(cell)[1] for cell in lettered} - {""}:
            if other in CURRENCIES:
                found.add(CURRENCIES[other])
            elif factor(other, unit) is None:
                found.add(other)
    return found


def _has_letters(text: pa.Array) -> bool:
    letters = bytes_of(text)
    return bool(letters.max(initial=0) >= ord("A") or ord(FOOTNOTE) in letters)
