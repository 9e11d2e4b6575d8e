# A value that is the same along a row is loaded before the row's sweep. When n
# is 0 there is nothing to load.
graph empty_rows(x: f32[6, n] strides [n, 0], ids: i64[6, n] strides [n, 0],
                 table: f32[n]) {
  return sum(x, axis=1), sum(embedding(table, ids), axis=1)
}
