"""Flags that several commands share. A dataclass of them is one argument of a command."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import skewless as sk
from skewless.cli.output import spare_corrections
from skewless.core.errors import InputError
from skewless.core.flags import KIND_FLAGS
from skewless.core.progress import long_steps_shown

if TYPE_CHECKING:
    from skewless.data.dataset import Dataset
if TYPE_CHECKING:
    from skewless.selection.ensemble import EnsembleSelector


Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV, TSV, Excel, Parquet, Feather, JSON, ARFF, KEEL, LIBSVM, fastText or .mat, "
        "or a Parquet folder.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by train.")]
_TABLE_OUT = Option(
    "--output", "-o", help="Write a .csv, .tsv, .xlsx, .parquet, .jsonl or .arff file."
)
TableOut = Annotated[Path | None, _TABLE_OUT]
NeededTableOut = Annotated[Path, _TABLE_OUT]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads; all cores by default.")]
Algorithm = Annotated[
    Literal["auto", "exact", "approximate"],
    Option(help="How neighbours are found; auto is approximate above 200,000 rows."),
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
    Option(help="The base learner, in place of that of the method's paper."),
]
Corrections = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Correct the labels by a reviewed audit; repeat it for several."),
]
EmbeddingSource = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FOLDER",
        help="Where the model's embedding model is, if it is not where training found it.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


#: The arguments of commands that name a file to write, or a list of such files.
_OUTPUTS = ("output", "report", "export", "splits")


def _names(text: str) -> Any:
    return Option(metavar="NAMES", help=text)


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass argument of a command into flags, and gather them again to call it."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def call(**given: Any) -> None:
        spare_corrections(given)
        gathered = {n: groups[n](**{flag: given.pop(flag) for flag in flags[n]}) for n in groups}
        for group in gathered.values():
            if isinstance(group, ReadFlags):
                group.protect_joined(given.get(name) for name in _OUTPUTS)
        from skewless.core.parallel.threads import thread_limit
        from skewless.report.terminal import progress_bar

        with thread_limit(given.get("jobs")), long_steps_shown(progress_bar):
            command(**given, **gathered)

    flat = [p for name in own for p in (flags[name].values() if name in groups else [own[name]])]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    vars(call).update(__signature__=signature)
    call.__annotations__ = {p.name: p.annotation for p in flat}
    return call


@dataclass
class ReadFlags:
    """How a file is laid out and spelt. New rows for a model may differ in these."""

    sheet: Annotated[
        str | None,
        Option(metavar="NAME", help="The sheet with the features; the largest visible by default."),
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2024.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text not in UTF-8, UTF-16 or Windows-1252.")
    ] = None
    join: Annotated[
        str | None, Option(metavar="FILE", help="A second file or sheet, such as the labels.")
    ] = None
    on: Annotated[
        str | None, Option(metavar="KEY", help="The column that matches its rows, or OWN=OTHER.")
    ] = None
    one_row_per: Annotated[
        str | None, Option(metavar="KEY", help="Merge the rows of each item, one for each label.")
    ] = None
    transpose: Annotated[
        bool, Option("--transpose", help="Each row is a feature, and each column a sample.")
    ] = False
    no_header: Annotated[
        bool, Option("--no-header", help="The first row is data; columns are named 1, 2, ...")
    ] = False

    def protect_joined(self, outputs: Iterable[Any]) -> None:
        """Refuse an output that would replace the joined file."""
        from skewless.io.files import check_output

        for output in outputs if self.join else ():
            for path in output if isinstance(output, list) else [output]:
                if isinstance(path, Path) and path.is_file():
                    check_output(path, [self.join or ""])

    @property
    def files(self) -> list[Path]:
        """The further inputs that these flags name, which no output may replace."""
        return [Path(self.join)] if self.join else []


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
            help="A column whose equal values keep rows in one fold, or scaffold with --smiles.",
        ),
    ] = None
    label_style: Annotated[
        Literal["columns", "tags", "class"] | None, Option(help="How the labels are written.")
    ] = None
    tag_separator: Annotated[
        str | None, Option(metavar="CHARACTER", help="What stands between tags, or the word space.")
    ] = None
    positive: Annotated[
        str | None, Option(metavar="NAME", help="Make this one class the label.")
    ] = None
    unknown: Annotated[
        str | None, Option(metavar="VALUE", help="A label value that means unknown, such as -1.")
    ] = None
    blank_labels: Annotated[
        Literal["no", "unknown"] | None, Option(help="What a blank label means.")
    ] = None
    blank_tags: Annotated[
        Literal["none", "unknown"],
        Option(help="Whether a blank among tags means no tags, or not labelled yet."),
    ] = "none"
    corrections: Corrections = None
    numbers: Annotated[str | None, _names("Read these as numbers.")] = None
    categories: Annotated[str | None, _names("Read these as categories.")] = None
    date_columns: Annotated[str | None, _names("Read these as dates.")] = None
    text: Annotated[str | None, _names("Read these as words.")] = None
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

    def read(
        self, paths: Path | list[Path], spelling: ReadFlags, jobs: int | None = None
    ) -> "Dataset":
        """Read one data set, and say how it was read."""
        return self.read_each([paths], spelling, jobs)[0]

    def read_each(
        self, sources: Iterable[Path | list[Path]], spelling: ReadFlags, jobs: int | None
    ) -> list["Dataset"]:
        """Read a data set from each source."""
        from skewless.report.reading import hint_at_embeddings, show_reading

        datasets = []
        for source in sources:
            datasets.append(sk.read(source, **self.arguments(spelling), n_jobs=jobs))
            show_reading(datasets[-1])
        hint_at_embeddings(datasets)
        return datasets

    def arguments(self, spelling: ReadFlags) -> dict[str, Any]:
        """Return the arguments of `read`."""
        arguments = vars(spelling) | vars(self)
        named = {kind: arguments.pop(flag.replace("-", "_")) for kind, flag in KIND_FLAGS.items()}
        return arguments | {"kinds": {names: kind for kind, names in named.items() if names}}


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


def metric_name(text: str) -> str:
    """Return a measure's name as the library spells it."""
    return text.lower().replace("-", "_")


def split(text: str | None) -> list[str]:
    """Split a flag's value at its commas."""
    return [part.strip() for part in (text or "").split(",") if part.strip()]


# The flags that say what thresholds are tuned for.


@dataclass
class PolicyFlags:
    """What each label's threshold is for."""

    policy: Annotated[
        list[str] | None,
        Option(
            metavar="[LABEL:]POLICY",
            help='f1, "precision>=0.8", "recall>=0.9", cost=20, "rate<=0.01", balanced, a number '
            "or off. Repeat it for single labels.",
        ),
    ] = None
    confidence: Annotated[
        float | None,
        Option(
            metavar="C", help="Make a bound hold on new rows with this probability, such as 0.9."
        ),
    ] = None
    min_precision: Annotated[
        float | None, Option(metavar="P", help='The same as --policy "precision>=P".')
    ] = None
    min_recall: Annotated[
        float | None, Option(metavar="R", help='The same as --policy "recall>=R".')
    ] = None

    def arguments(self, default: str | None, *, tune: bool | None = None) -> dict[str, Any]:
        """Return `threshold` and `confidence`. `tune` is the value of --tune-thresholds."""
        policies = list(self.policy or ())
        floors = {"precision": self.min_precision, "recall": self.min_recall}
        for measure, floor in floors.items():
            if floor is not None and not 0 < floor <= 1:
                raise InputError(f"--min-{measure} must be above 0 and at most 1, not {floor:g}.")
            policies += [] if floor is None else [f"{measure}>={floor:g}"]
        if None not in floors.values() or (policies and tune is False):
            raise InputError(
                "Choose one of --min-precision, --min-recall, --policy and --no-tune-thresholds."
            )
        threshold = None if tune is False else policies or default
        return {"threshold": threshold, "confidence": self.confidence}


# The flags that say how columns are ranked, shared by select, compare and train.


@dataclass
class SelectorFlags:
    """How columns are ranked."""

    strategy: Annotated[
        Literal["greedy", "paper"] | None,
        Option(help="greedy, the default, picks columns by what they add; paper scores each once."),
    ] = None
    always_keep: Annotated[
        str | None, Option(metavar="NAMES", help="Columns that must stay; they count in --keep.")
    ] = None
    filters: Annotated[
        str,
        Option(
            metavar="NAMES",
            help="Filters for --keep; there are also mutual_information, anova_f and chi2.",
        ),
    ] = "relevance, redundancy, symmetric_uncertainty, relieff"
    aggregator: Annotated[
        Literal["edas", "topsis", "vikor", "borda", "mean", "weighted_mean"],
        Option(help="How the filters are merged."),
    ] = "edas"
    weights: Annotated[
        str | None, Option(metavar="NUMBERS", help="A number per filter, or entropy, or critic.")
    ] = None
    discretize: Annotated[
        Literal["auto", "kde"], Option(help="kde bins every feature first, as the paper does.")
    ] = "auto"
    redundancy: Annotated[
        Literal["all", "chosen"],
        Option(help="For the paper strategy: against all features, or those chosen."),
    ] = "all"

    def build(self, seed: int, jobs: int | None) -> "EnsembleSelector":
        """Make the selector."""
        weights: str | list[float] | None = self.weights
        if self.weights and self.weights not in ("entropy", "critic"):
            try:
                weights = [float(part) for part in split(self.weights)]
            except ValueError:
                raise InputError(
                    "--weights takes numbers with commas, entropy or critic."
                ) from None
        selector = sk.EnsembleSelector(**vars(self), random_state=seed, n_jobs=jobs)
        is_papers = self.discretize == "kde" or self.redundancy == "chosen"
        strategy = self.strategy or ("paper" if is_papers else "greedy")
        filters = split(self.filters.lower())
        return selector.set_params(strategy=strategy, filters=filters, weights=weights)
