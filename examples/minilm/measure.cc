// Ferrite's side of compare.py.
//
//   measure BATCH LENGTH THREADS SECONDS <INPUTS >STATES 2>REPORT
//
// INPUTS holds the three i64 tensors, and STATES gets the f32 result. REPORT is
// the median seconds of a call, and the peak resident bytes of the process.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "examples/minilm/minilm.h"

namespace {

constexpr int64_t kWidth = 384;
constexpr size_t kLeastCalls = 5;

int64_t PeakBytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

int Fail(const char* message) {
  std::cerr << "measure: " << message << "\n";
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return Fail("the arguments are BATCH LENGTH THREADS SECONDS");
  const auto number = [&](int i) { return std::strtod(argv[i], nullptr); };
  if (!(number(1) >= 1 && number(2) >= 1 && number(1) * number(2) <= 1 << 20)) {
    return Fail("there must be from 1 to 2^20 tokens");
  }
  const int64_t batch = number(1), length = number(2), count = batch * length;
  std::vector<int64_t> inputs(3 * count);
  if (std::fread(inputs.data(), sizeof(int64_t), inputs.size(), stdin) !=
      inputs.size()) {
    return Fail("the input is too short");
  }

  Minilm model;
  std::vector<float> states(count * kWidth);
  std::vector<double> seconds;
  double total = 0;
  while (total < number(4) || seconds.size() < kLeastCalls) {
    const auto start = std::chrono::steady_clock::now();
    const ferrite::aot::Status status = model.Run(
        {.input_ids = {inputs.data(), {batch, length}},
         .attention_mask = {&inputs[count], {batch, length}},
         .token_type_ids = {&inputs[2 * count], {batch, length}}},
        {.last_hidden_state = {states.data(), {batch, length, kWidth}}},
        {.threads = static_cast<int32_t>(number(3))});
    if (!status.ok()) return Fail(status.message);
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count());
    total += seconds.back();
  }
  std::ranges::sort(seconds);
  std::fwrite(states.data(), sizeof(float), states.size(), stdout);
  std::cerr << seconds[seconds.size() / 2] << " " << PeakBytes() << "\n";
}
