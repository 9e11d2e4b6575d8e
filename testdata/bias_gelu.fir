# A chain of pointwise operations on a broadcast operand, with no temporary.
graph bias_gelu(x: f32[rows, 3072], bias: f32[3072]) {
  y = gelu(x + bias)
  return y
}
