"""Fixtures that run parts of a graph. Each test module skips itself without the extra."""

from dataclasses import replace

import numpy as np
import pytest


def _session(proto):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


@pytest.fixture(scope="session")
def compiled():
    """Turn a function of one tensor into a function of one array."""
    from skewless.deploy.onnx.graph import Graph

    def compiled(function, dtype):
        graph = Graph()
        session = _session(graph.to_model({"y": (function(graph.input("x", dtype, None)), None)}))
        return lambda values: session.run(None, {"x": np.asarray(values, dtype)})[0]

    return compiled


@pytest.fixture(scope="session")
def encodings():
    """Return two functions from a frame to features: that of the graph, and the model's own."""
    from skewless.deploy.onnx.conversion import features
    from skewless.deploy.onnx.inputs import Inputs

    def encodings(model, encoders=None):
        if encoders is not None:
            model = replace(model, encoding=replace(model.encoding, encoders=encoders))
        inputs = Inputs(model)
        session = _session(inputs.graph.to_model({"scores": (features(inputs), None)}))

        def own(rows):
            X = model.encoding.transform(model.schema.read(rows).features)
            return X.toarray() if hasattr(X, "toarray") else X

        return (lambda rows: session.run(None, inputs.feed(rows))[0]), own

    return encodings
