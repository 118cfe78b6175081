"""The encoder of each kind of column."""

from skewless.encoding.base import ColumnEncoder
from skewless.encoding.category import CategoryEncoder
from skewless.encoding.date import DateEncoder
from skewless.encoding.number import NumberEncoder
from skewless.encoding.text import NgramEncoder, TextEncoder

ENCODERS: dict[str, type[ColumnEncoder]] = {
    "number": NumberEncoder,
    "date": DateEncoder,
    "category": CategoryEncoder,
    "text": TextEncoder,
    "ngrams": NgramEncoder,
}
