# A sum that is both an output and the input of a normalisation is read once.
graph residual_layer_norm(x: f32[rows, 768], residual: f32[rows, 768],
                          weight: f32[768], bias: f32[768]) {
  total = x + residual
  normal = layer_norm(total, weight, bias)
  return normal, total
}
