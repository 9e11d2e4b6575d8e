# Vector code rounds this otherwise than the interpreter does.
graph inexact(x: f32[n]) {
  y = tanh(x)
  return y
}
