# With e = 0, `w` has no elements, and is laid out for a GEMM that has none
# either.
graph empty_gemm(x: f64[e, 128, k], w: f64[e, k, 2] strides [0, 6, 3]) {
  return matmul(x, tanh(w))
}
