# Has a strided input, a strided output, and an index that can be out of range.
graph lookup(ids: i64[n], table: f32[3, 2] strides [1, 4]) {
  rows = embedding(table, ids) * 2
  return rows order [1, 0]
}
