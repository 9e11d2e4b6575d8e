// Embeds sentences with all-MiniLM-L6-v2. Each line of the input holds the
// token ids of one, and each line of the output its 384 coordinates.
//
//   echo 101 7592 2088 102 | bazel-bin/examples/minilm/embed

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "examples/minilm/minilm.h"

namespace {

constexpr int64_t kWidth = 384;

using Tokens = std::vector<int64_t>;

// Empty if a line is not a list of one or more integers.
std::optional<std::vector<Tokens>> ReadSentences(std::istream& input) {
  std::vector<Tokens> sentences;
  for (std::string line; std::getline(input, line);) {
    std::istringstream words(line);
    Tokens& tokens = sentences.emplace_back();
    while (!(words >> std::ws).eof()) {
      if (!(words >> tokens.emplace_back())) return std::nullopt;
    }
    if (tokens.empty()) return std::nullopt;
  }
  return sentences;
}

// The mean of the tokens' states, scaled to length 1.
std::vector<float> Pool(std::span<const float> states) {
  std::vector<float> sum(kWidth);
  for (size_t i = 0; i < states.size(); ++i) sum[i % kWidth] += states[i];
  const float norm =
      std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0f));
  for (float& coordinate : sum) coordinate /= norm;
  return sum;
}

}  // namespace

int main() {
  const std::optional<std::vector<Tokens>> sentences = ReadSentences(std::cin);
  if (!sentences || sentences->empty()) {
    std::cerr << "embed: each line of the input must hold token ids\n";
    return 2;
  }

  // The sentences form one batch, padded to the longest.
  const int64_t batch = std::ssize(*sentences);
  const int64_t length =
      std::ssize(std::ranges::max(*sentences, {}, &Tokens::size));
  Tokens ids(batch * length), mask(batch * length), types(batch * length);
  for (int64_t row = 0; row < batch; ++row) {
    std::ranges::copy((*sentences)[row], &ids[row * length]);
    std::fill_n(&mask[row * length], (*sentences)[row].size(), 1);
  }

  Minilm model;
  std::vector<float> states(batch * length * kWidth);
  const ferrite::aot::Status status = model.Run(
      {.input_ids = {ids.data(), {batch, length}},
       .attention_mask = {mask.data(), {batch, length}},
       .token_type_ids = {types.data(), {batch, length}}},
      {.last_hidden_state = {states.data(), {batch, length, kWidth}}});
  if (!status.ok()) {
    std::cerr << "embed: " << status.message << "\n";
    return 2;
  }

  for (int64_t row = 0; row < batch; ++row) {
    const size_t count = (*sentences)[row].size() * kWidth;
    const char* separator = "";
    for (const float coordinate :
         Pool({&states[row * length * kWidth], count})) {
      std::cout << std::exchange(separator, " ") << coordinate;
    }
    std::cout << "\n";
  }
}
