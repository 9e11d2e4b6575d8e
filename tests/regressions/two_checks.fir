# With two lanes, the assembler of CUDA 13.0 got the union of these checks wrong.
graph two_checks(x: u32[3, 17, 2], at: i64[3, 17, 2], a: i64[], b: u32[]) {
  return gather(take_along_axis(x, at, axis=2), a, b, axes=[0, 1], wrap=false)
}
