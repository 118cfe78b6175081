"""A model as an ONNX graph. Only `export` can be imported without the extra."""
