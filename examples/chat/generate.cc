// Continues each line of token ids with SmolLM2's likeliest tokens, and prints
// those as they come.
//
//   echo 504 3575 282 4649 314 | ./bazelw run //examples/chat:generate

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "examples/chat/smollm.h"

namespace {

constexpr int64_t kVocabulary = 49152;
constexpr int64_t kCapacity = 2048;
constexpr int64_t kEndOfTurn = 2;
constexpr int kMostTokens = 100;

class Generator {
 public:
  // Nothing is allocated for a token that follows the prompt.
  ferrite::aot::Status Continue(std::span<const int64_t> tokens) {
    if (const auto status = cache_.Reset(); !status.ok()) return status;
    int64_t position = 0, next = 0;
    for (int made = 0; made < kMostTokens && position < kCapacity; ++made) {
      const auto status =
          model_.Run({.tokens = {tokens.data(), {std::ssize(tokens)}},
                      .position = {&position}},
                     {.output0 = {logits_.data(), {kVocabulary}}}, cache_);
      if (!status.ok()) return status;
      position += std::ssize(tokens);
      next = std::ranges::max_element(logits_) - logits_.begin();
      if (next == kEndOfTurn) break;
      std::cout << next << ' ' << std::flush;
      tokens = {&next, 1};
    }
    std::cout << '\n';
    return {};
  }

 private:
  Smollm model_;
  ferrite::aot::State cache_ = model_.MakeState();
  std::vector<float> logits_ = std::vector<float>(kVocabulary);
};

}  // namespace

int main() {
  Generator generator;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    const std::vector<int64_t> prompt(std::istream_iterator<int64_t>(words),
                                      {});
    if (prompt.empty() || !words.eof()) {
      std::cerr << "each line must be a list of token ids\n";
      return 1;
    }
    if (const auto status = generator.Continue(prompt); !status.ok()) {
      std::cerr << status.message << '\n';
      return 1;
    }
  }
}
