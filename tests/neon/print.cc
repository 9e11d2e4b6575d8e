// Prints the results of kinds.fir for one input.

#include <cmath>
#include <cstdio>
#include <vector>

#include "kinds.h"

int main() {
  std::vector<float> x(2UL * 40 * 9 * 12);
  for (size_t i = 0; i < x.size(); ++i) x[i] = std::sin(1.0 * i * i);
  float y[11] = {};
  const auto at = [&](int i) {
    return ferrite::aot::View<float, 0>{y + i, {}};
  };
  Kinds kinds;
  if (!kinds
           .Run({{x.data(), {2, 40, 9, 12}}},
                {at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8),
                 at(9), at(10)})
           .ok())
    return 1;
  for (const float result : y) std::printf("%.3e\n", result);
  return 0;
}
