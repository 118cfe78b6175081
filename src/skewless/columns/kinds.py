"""Every encoder, by the kind that a model file calls it."""

from skewless.columns.base import ColumnEncoder
from skewless.columns.category import CategoryEncoder
from skewless.columns.date import DateEncoder
from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.molecule import DescriptorEncoder, FingerprintEncoder
from skewless.columns.number import NumberEncoder
from skewless.columns.text import NgramEncoder, TextEncoder
from skewless.columns.word_forms import SubwordEncoder, WordPairEncoder

ENCODERS: dict[str, type[ColumnEncoder]] = {
    "number": NumberEncoder,
    "date": DateEncoder,
    "category": CategoryEncoder,
    "text": TextEncoder,
    "ngrams": NgramEncoder,
    "subwords": SubwordEncoder,
    "word_pairs": WordPairEncoder,
    "embedding": EmbeddingEncoder,
    "fingerprint": FingerprintEncoder,
    "descriptors": DescriptorEncoder,
}
