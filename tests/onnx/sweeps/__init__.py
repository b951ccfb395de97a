"""Single nodes, over the attributes, types and shapes that ONNX's own cases leave out."""
