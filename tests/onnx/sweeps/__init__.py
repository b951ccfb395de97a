"""Single nodes over the combinations of attributes, types and shapes that ONNX's cases leave out."""
