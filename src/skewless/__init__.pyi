# The public names. This file is both the type stub and the list that is loaded lazily.

from .classify.base import ConstantLabelWarning as ConstantLabelWarning
from .classify.linear_svm import NaNUMLClassifier as NaNUMLClassifier
from .classify.per_label import PerLabelClassifier as PerLabelClassifier
from .io.dataset import Dataset as Dataset
from .io.reading import read as read
from .io.writing import write as write
from .metrics.prediction import score as score
from .metrics.prediction import scorer as scorer
from .metrics.stability import stability as stability
from .model.trained import Model as Model
from .model.trained import load as load
from .neighbors.natural import NaturalNeighbors as NaturalNeighbors
from .sampling.nanuml import NaNUML as NaNUML
from .selection.aggregators import edas as edas
from .selection.ensemble import EnsembleSelector as EnsembleSelector
from .selection.filters import Filter as Filter
from .selection.kendall import kendall_matrix as kendall_matrix
from .selection.relief import relieff as relieff
from .selection.resampling import selection_stability as selection_stability
from .splitting.folds import MultilabelStratifiedKFold as MultilabelStratifiedKFold
from .splitting.folds import multilabel_train_test_split as multilabel_train_test_split
from .workflow.comparing import compare as compare
from .workflow.evaluating import evaluate as evaluate
from .workflow.profiling import profile as profile
from .workflow.resampling import resample as resample
from .workflow.sample import make_sample as make_sample
from .workflow.selecting import select as select
from .workflow.training import train as train

__version__: str
