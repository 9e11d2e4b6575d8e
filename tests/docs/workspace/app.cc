// The reader's program, on the folder from `ferrite compile`.

#include "rms_norm.h"

int main() {
  float x[64] = {8}, w[64] = {3}, y[64] = {};
  models::RmsNorm norm;
  const bool ran =
      norm.Run({.x = {x, {1, 64}}, .w = {w, {64}}}, {.y = {y, {1, 64}}}).ok();
  return ran && y[0] > 23.9F && y[0] < 24.1F ? 0 : 1;
}
