# Slices cost nothing: they become the addresses from which the kernel loads.
graph swiglu(x: bf16[rows, 2 * width]) {
  gate = slice(x, axis=1, stop=width)
  up = slice(x, axis=1, start=width)
  y = silu(gate) * up
  return y
}
