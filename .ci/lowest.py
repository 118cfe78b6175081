"""Print what CI needs to test the oldest versions that pyproject.toml allows.

python .ci/lowest.py          each dependency, pinned to its floor, as a requirements file
python .ci/lowest.py extras   the same for the extras that users install
python .ci/lowest.py tests    a few tests of each of those extras
"""

import re
import sys
import tomllib
from pathlib import Path

FOR_DEVELOPERS = {"bench", "lint", "test"}
#: The tests that do an extra's main job. Every extra must have some.
TESTS = {
    "approximate": ["neighbors/test_approximate.py::test_a_poor_search_says_so"],
    "chemistry": [
        "columns/test_molecules.py::test_the_features_are_those_of_rdkit",
        "columns/test_molecules.py::test_a_saved_model_scores_and_explains_alike",
        "columns/test_molecules.py::test_scaffolds_are_groups_unless_a_column_has_that_name",
    ],
    "dask": [
        "core/cluster/test_cluster.py::test_compare_uses_both_workers_and_sends_the_data_once"
    ],
    "databases": ["io/databases/test_writing.py::test_predict_writes_beside_what_it_reads"],
    "onnx": ["deploy/onnx/test_export.py::test_a_file_predicts_as_its_model_does[boosting]"],
    "serve": [
        "deploy/test_serve.py::"
        "test_it_refuses_a_large_body_unread_and_finishes_a_request_after_sigterm"
    ],
    "text": [
        "columns/test_embeddings.py::test_the_real_model_gives_the_masked_mean_of_a_padded_batch"
    ],
}


def pinned(requirement):
    if not (parts := re.fullmatch(r"(.+?)>=([^,;]+)(?:,[^;]*)?(;.*)?", requirement)):
        sys.exit(f"The dependency {requirement} needs a floor.")
    return f"{parts[1]}=={parts[2]}{parts[3] or ''}"


with Path(__file__).parents[1].joinpath("pyproject.toml").open("rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
extras = {name: own for name, own in extras.items() if name not in FOR_DEVELOPERS}
if untested := extras.keys() - TESTS.keys():
    sys.exit(f"Name some tests of the extras {sorted(untested)} in {__file__}.")

match sys.argv[1:]:
    case []:
        lines = map(pinned, project["dependencies"])
    case ["extras"]:
        lines = sorted({pinned(one) for own in extras.values() for one in own})
    case ["tests"]:
        lines = [f"tests/{test}" for name in extras for test in TESTS[name]]
    case _:
        sys.exit(__doc__)
print(*lines, sep="\n")
