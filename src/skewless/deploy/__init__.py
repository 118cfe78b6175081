"""Running a model elsewhere: behind HTTP, or as an ONNX file."""
