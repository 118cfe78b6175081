"""Flags that several commands share. A dataclass of them is one argument of a command."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import skewless as sk
from skewless.cli.locations import location
from skewless.core.errors import InputError
from skewless.core.flags import KIND_FLAGS
from skewless.core.locations import Location

if TYPE_CHECKING:
    from skewless.data.dataset import Dataset
    from skewless.selection.ensemble import EnsembleSelector


Data = Annotated[
    Location,
    Argument(
        metavar="DATA",
        parser=location,
        help="CSV, TSV, Excel, Parquet, Feather, JSON, SAS, SPSS, Stata, ARFF, KEEL, LIBSVM, "
        "fastText or .mat; a Parquet folder; a PostgreSQL URL, or an SQLite or DuckDB file; or - "
        "for standard input.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by train.")]
_TABLE_OUT = Option(
    "--output",
    "-o",
    metavar="FILE",
    parser=location,
    help="Write a .csv, .tsv, .xlsx, .parquet, .jsonl or .arff file, a table as DATABASE#NAME, or "
    "CSV to standard output as -.",
)
TableOut = Annotated[Location | None, _TABLE_OUT]
NeededTableOut = Annotated[Location, _TABLE_OUT]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads; all cores by default.")]
Algorithm = Annotated[
    Literal["auto", "exact", "approximate"],
    Option(help="How neighbours are found; auto is approximate above 200,000 rows."),
]
MaxRows = Annotated[
    str,
    Option(
        metavar="N",
        help="The most rows to learn from, or all. auto keeps a large table's rare rows, and a "
        "weighted sample of the rest.",
    ),
]
Split = Annotated[
    Literal["auto", "random", "entity", "time"],
    Option(
        help="How rows are held out. auto finds any entities and time, and splits by them; entity "
        "tests on new entities; time tests on later rows; random shuffles the rows."
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://host:8786."),
]
ReportOut = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write a page to read and pass on.")
]
ModelOut = Annotated[Path, Option("--output", "-o", help="The model file, such as model.skw.")]
Stack = Annotated[bool, Option("--stack", help="Read all the files as one data set.")]
Classifier = Annotated[
    Literal["linear", "logistic", "cart", "forest"] | None,
    Option(help="The base learner; by default, that of the method's paper."),
]
Corrections = Annotated[
    list[Location] | None,
    Option(
        metavar="FILE",
        parser=location,
        help="Correct the labels from a reviewed audit. May be repeated.",
    ),
]
Tags = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help='The tags, one on each line, as "name" or "name: description". On text, they are '
        "learnt from even before any row has them.",
    ),
]
WeightColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column that says how much each row counts.")
]
BlankLabels = Annotated[Literal["no", "unknown"] | None, Option(help="What a blank label means.")]
EmbeddingSource = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FOLDER",
        help="Where the model's embedding model is, if it is not where training found it.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Exports = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Write the tables as .csv, .md or .tex.")
]
Policy = Annotated[
    list[str] | None,
    Option(
        metavar="[LABEL:]POLICY",
        help='What thresholds are tuned for: f1, "precision>=0.8", "recall>=0.9", cost=20, '
        '"rate<=0.01", top=20/day, balanced, a number or off. Repeat it for single labels.',
    ),
]
Confidence = Annotated[
    float | None,
    Option(metavar="C", help="Make the policy's bound hold on new rows this often, such as 0.9."),
]


def _names(text: str) -> Any:
    return Option(metavar="NAMES", help=text)


@dataclass
class ReadFlags:
    """How a file is laid out and written. New rows may differ from training's in these."""

    sheet: Annotated[
        str | None,
        Option(metavar="NAME", help="The sheet with the features; the largest visible by default."),
    ] = None
    table: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The table or view of the database in DATA. Other flags take DATABASE#NAME.",
        ),
    ] = None
    query: Annotated[
        str | None, Option(metavar="SQL", help="A SELECT to run in the database in DATA.")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024.")
    ] = None
    date_format: Annotated[
        str | None,
        Option(metavar="PATTERN", help="A strptime pattern for unusual dates, such as %Y%j."),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text not in UTF-8, UTF-16 or Windows-1252.")
    ] = None
    join: Annotated[
        Location | None,
        Option(metavar="FILE", parser=location, help="A second file or sheet, such as the labels."),
    ] = None
    on: Annotated[
        str | None,
        Option(metavar="KEYS", help="The columns that match rows for --join, or OWN=OTHER."),
    ] = None
    one_row_per: Annotated[
        str | None,
        Option(
            metavar="KEYS", help="For a row per item and label: the columns that name the item."
        ),
    ] = None
    transpose: Annotated[
        bool, Option("--transpose", help="Each row is a feature, and each column a sample.")
    ] = False
    no_header: Annotated[
        bool, Option("--no-header", help="The first row is data; columns are named 1, 2, ...")
    ] = False

    @property
    def files(self) -> list[Location]:
        """The inputs that these flags name, which no output may replace."""
        return [self.join] if self.join else []


@dataclass
class NewRowFlags(ReadFlags):
    """How the rows that are given to a saved model are read."""

    history: Annotated[
        list[Location] | None,
        Option(
            metavar="FILE",
            parser=location,
            help="The earlier rows, for a model with --entity, --cooldown or a top policy. May be "
            "repeated.",
        ),
    ] = None
    related: Annotated[
        list[Location] | None,
        Option(
            metavar="FILE",
            parser=location,
            help="A related table, brought up to date. May be repeated.",
        ),
    ] = None

    @property
    def files(self) -> list[Location]:
        """The inputs that these flags name, which no output may replace."""
        return [*super().files, *(self.history or ()), *_related_files(self.related)]


def _related_files(related: list[Location] | None) -> list[Location]:
    if not related:
        return []
    from skewless.io.related import related_files

    return related_files(related)


@dataclass
class ColumnFlags:
    """What each column is."""

    labels: Annotated[
        str | None,
        _names("The label columns: names with commas between, globs, first:N or last:N."),
    ] = None
    drop: Annotated[str | None, _names("Columns to leave out.")] = None
    groups: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The column of the entity, such as a patient, whose rows stay in one fold. With "
            "--smiles it may be the word scaffold.",
        ),
    ] = None
    weight_column: WeightColumn = None
    time_column: Annotated[
        str | None,
        Option(metavar="NAME", help="The column that orders the rows. Later rows are held out."),
    ] = None
    label_delay: Annotated[
        str | None,
        Option(
            metavar="SPAN",
            help="How long a label takes to be known, such as 7d. That gap is left before each "
            "test period.",
        ),
    ] = None
    entity: Annotated[
        str | None,
        _names("Learn from the earlier rows of each of these, such as card,terminal."),
    ] = None
    outcomes: Annotated[
        str | None, _names("Columns that are known only with the label. Only their past is used.")
    ] = None
    windows: Annotated[
        str | None,
        Option(metavar="SPANS", help="How far back --entity looks, such as 1d,7d,30d."),
    ] = None
    related: Annotated[
        list[Location] | None,
        Option(
            metavar="FILE",
            parser=location,
            help="Learn from another table's earlier rows, such as an error log. To name its key "
            "and time, write FILE:key=NAME:time=NAME. May be repeated.",
        ),
    ] = None
    horizon: Annotated[
        str | None,
        Option(
            metavar="SPAN",
            help="Predict whether the event that --labels marks happens within this time, such as "
            "30d.",
        ),
    ] = None
    tags: Tags = None
    label_style: Annotated[
        Literal["columns", "tags", "class"] | None, Option(help="How the labels are written.")
    ] = None
    tag_separator: Annotated[
        str | None, Option(metavar="CHARACTER", help="What stands between tags, or the word space.")
    ] = None
    positive: Annotated[
        str | None,
        Option(metavar="NAME", help="Make this class the only label; all others mean no."),
    ] = None
    unknown: Annotated[
        str | None, Option(metavar="VALUES", help="Label values that mean unknown, such as -1.")
    ] = None
    blank_labels: BlankLabels = None
    corrections: Corrections = None
    numbers: Annotated[str | None, _names("Read these as numbers.")] = None
    categories: Annotated[str | None, _names("Read these as categories.")] = None
    date_columns: Annotated[str | None, _names("Read these as dates.")] = None
    text: Annotated[str | None, _names("Read these as free text.")] = None
    ngrams: Annotated[str | None, _names("Read these as character n-grams.")] = None
    smiles: Annotated[str | None, _names("Read these as molecules; needs [chemistry].")] = None
    ids: Annotated[str | None, _names("Carry these into outputs, but do not learn from them.")] = (
        None
    )
    embed: Annotated[
        bool, Option("--embed", help="Add sentence embeddings of the text; needs [text].")
    ] = False
    embedding_model: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_FOLDER", help="Embed with this model, in place of all-MiniLM-L6-v2."
        ),
    ] = None

    @property
    def files(self) -> list[Location]:
        """The inputs that these flags name, which no output may replace."""
        return [
            *(self.corrections or ()),
            *filter(None, [self.tags]),
            *_related_files(self.related),
        ]

    def read(
        self,
        paths: Location | list[Location],
        reading: ReadFlags,
        jobs: int | None = None,
        max_rows: Any = "all",
        scheduler: str | None = None,
    ) -> "Dataset":
        """Read one data set, and say how it was read."""
        return self.read_each([paths], reading, jobs, max_rows, scheduler)[0]

    def read_each(
        self,
        sources: Iterable[Location | list[Location]],
        reading: ReadFlags,
        jobs: int | None,
        max_rows: Any = "all",
        scheduler: str | None = None,
    ) -> list["Dataset"]:
        """Read a data set from each source: whole, unless the command can do with a sample."""
        from skewless.report.reading import hint_at_embeddings, show_reading

        running = {"rows_needed": max_rows, "scheduler": scheduler, "n_jobs": jobs}
        datasets = []
        for source in sources:
            datasets.append(sk.read(source, **self.arguments(reading), **running))
            show_reading(datasets[-1])
        hint_at_embeddings(datasets)
        return datasets

    def arguments(self, reading: ReadFlags) -> dict[str, Any]:
        """Return the arguments of `read`."""
        arguments = vars(reading) | vars(self)
        named = {kind: arguments.pop(flag.replace("-", "_")) for kind, flag in KIND_FLAGS.items()}
        return arguments | {"kinds": {names: kind for kind, names in named.items() if names}}


@dataclass
class AlertFlags:
    """What decides alerts besides the policy."""

    cooldown: Annotated[
        str | None,
        Option(metavar="SPAN", help="The least time between alerts for one entity, such as 7d."),
    ] = None
    cost_column: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The amount that a missed case costs. A row is flagged if its probability times "
            "its amount is over --alert-cost.",
        ),
    ] = None
    alert_cost: Annotated[
        float | None, Option(metavar="AMOUNT", help="What it costs to work one alert.")
    ] = None


@dataclass
class FilterFlags:
    """The NaNUML paper's filters of labels and columns."""

    min_positives: Annotated[
        int | None, Option(metavar="N", help="Keep labels with at least this many positives.")
    ] = None
    max_imbalance: Annotated[
        float | None, Option(metavar="RATIO", help="Keep labels whose class ratio is under this.")
    ] = None
    top_columns: Annotated[
        int | None, Option(metavar="N", help="Keep the columns that are most often non-zero.")
    ] = None


def rows_to_read(max_rows: str, policy: list[str] | None, alerts: AlertFlags) -> Any:
    """Return the `rows_needed` of `read`. A cooldown and a top policy need every row."""
    from skewless.thresholds.policy import Policies

    policies = Policies.parse(policy)
    has_top = policies is not None and any(one.goal == "top" for one in policies.all)
    return "all" if alerts.cooldown or has_top else row_limit(max_rows)


def row_limit(text: str) -> Any:
    """Return the value of --max-rows as Python takes it."""
    digits = text.replace(",", "").replace("_", "")
    return int(digits) if digits.isdecimal() else text.lower()


def metric_name(text: str) -> str:
    """Return a measure's name as the library spells it."""
    return text.lower().replace("-", "_")


def items(text: str | None) -> list[str]:
    """Split a flag's value at its commas."""
    return [part.strip() for part in (text or "").split(",") if part.strip()]


@dataclass
class SelectorFlags:
    """How columns are ranked, in select, compare and train."""

    strategy: Annotated[
        Literal["greedy", "paper"],
        Option(help="greedy picks each column by what it adds; paper scores each on its own."),
    ] = "greedy"
    always_keep: Annotated[str | None, _names("Columns that must stay; they count in --keep.")] = (
        None
    )
    filters: Annotated[
        str, _names("The scores to rank by; there are also mutual_information, anova_f and chi2.")
    ] = "relevance,redundancy,symmetric_uncertainty,relieff"
    aggregator: Annotated[
        Literal["edas", "topsis", "vikor", "borda", "mean", "weighted_mean"],
        Option(help="How the filters' scores are merged."),
    ] = "edas"
    filter_weights: Annotated[
        str | None,
        Option(metavar="NUMBERS", help="A weight for each filter, or the word entropy or critic."),
    ] = None
    discretize: Annotated[
        Literal["auto", "kde"], Option(help="kde bins every feature first, as the EDAS paper does.")
    ] = "auto"
    redundancy: Annotated[
        Literal["all", "chosen"],
        Option(help="With --strategy paper: measure it against all features, or those chosen."),
    ] = "all"

    def build(self, seed: int, jobs: int | None) -> "EnsembleSelector":
        """Make the selector."""
        return sk.EnsembleSelector(
            strategy=self.strategy,
            always_keep=self.always_keep,
            filters=items(self.filters.lower()),
            aggregator=self.aggregator,
            weights=self._weights(),
            discretize=self.discretize,
            redundancy=self.redundancy,
            random_state=seed,
            n_jobs=jobs,
        )

    def _weights(self) -> str | list[float] | None:
        if self.filter_weights in (None, "entropy", "critic"):
            return self.filter_weights
        try:
            return [float(item) for item in items(self.filter_weights)]
        except ValueError:
            raise InputError(
                "--filter-weights takes numbers with commas between, or entropy, or critic."
            ) from None
