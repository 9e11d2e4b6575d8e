# The bounds of a value settle a comparison, which is the only user of a reduction.
graph settled(x: u8[60, 64, 32]) {
  return cast(max(x, axis=0), i64) < 300, cast(argmax(x, axis=2), i32) <= 2147483647
}
