graph rare_types(z: c128[300], q: f8e4m3fn[300]) {
  return softmax(abs(z) * cast(q, f64))
}
