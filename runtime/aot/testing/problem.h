// Data for classify.fir, and its answers in plain C++. This needs no library,
// so it builds wherever generated code does.

#ifndef FERRITE_RUNTIME_AOT_TESTING_PROBLEM_H_
#define FERRITE_RUNTIME_AOT_TESTING_PROBLEM_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace ferrite::aot {

struct Problem {
  static constexpr int64_t kClasses = 11;
  static constexpr int64_t kWords = 37;

  explicit Problem(int64_t rows)
      : rows(rows),
        ids(rows),
        table(kWords * kClasses),
        chances(kClasses * rows, NAN),
        best(rows, -1) {
    for (int64_t i = 0; i < rows; ++i) ids[i] = (i * i + 3 * i) % kWords;
    for (size_t i = 0; i < table.size(); ++i)
      table[i] = i * 89 % 101 / 16.f - 3;
  }

  // `place` gives the address at which the library is to find a vector.
  template <typename Library>
  typename Library::Inputs Inputs(auto place) {
    return {.ids = {place(ids), {rows}},
            .table = {place(table), {kWords, kClasses}}};
  }
  template <typename Library>
  typename Library::Outputs Outputs(auto place) {
    return {.chances = {place(chances), {rows, kClasses}, {{1, rows}}},
            .best = {place(best), {rows}},
            .total = {place(total)}};
  }

  // How many elements of the outputs are wrong.
  int64_t Errors() const {
    const auto is_off = [](double actual, double expected, double scale) {
      return !(std::abs(actual - expected) <= 1e-5 * scale);
    };
    int64_t errors = 0;
    double expected_total = 0;
    for (int64_t row = 0; row < rows; ++row) {
      std::array<double, kClasses> logits;
      double sum = 0;
      for (int i = 0; i < kClasses; ++i) {
        logits[i] = table[ids[row] * kClasses + i] + i / 8.0;
        sum += std::exp(logits[i]);
        expected_total += std::tanh(logits[i]);
      }
      for (int i = 0; i < kClasses; ++i) {
        const double chance = std::exp(logits[i]) / sum;
        errors += is_off(chances[i * rows + row], chance, chance);
      }
      errors += best[row] != std::ranges::max_element(logits) - logits.begin();
    }
    return errors + is_off(total[0], expected_total, rows);
  }

  int64_t rows;
  std::vector<int64_t> ids;
  std::vector<float> table;
  std::vector<float> chances;  // column-major
  std::vector<int64_t> best;
  std::vector<float> total = {NAN};
};

// For a CPU, which uses the vectors themselves.
inline constexpr auto kInPlace = [](auto& vector) { return vector.data(); };

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_TESTING_PROBLEM_H_
