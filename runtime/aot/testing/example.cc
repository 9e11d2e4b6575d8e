// A whole program on a generated library. It checks each variant that the
// machine runs, from several threads at once, and is what size_test.sh measures
// and check_folder.sh builds with other tools.

#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

#include "classify.h"
#include "problem.h"

namespace {

using ferrite::aot::kInPlace;
using ferrite::aot::Problem;
using models::Classify;

bool Solves(Classify& classify, int64_t rows) {
  Problem problem(rows);
  const ferrite::aot::Status status =
      classify.Run(problem.Inputs<Classify>(kInPlace),
                   problem.Outputs<Classify>(kInPlace), {.threads = 3});
  if (!status.ok()) std::puts(status.message);
  return status.ok() && problem.Errors() == 0;
}

bool SolvesAll(const Classify& shared) {
  std::atomic<bool> passed = true;
  std::vector<std::thread> threads;
  for (const int64_t rows : {0, 1, 19, 20011, 30000}) {
    threads.emplace_back([&, rows] {
      Classify own = shared;
      if (!Solves(own, rows) || !Solves(own, rows + 2)) passed = false;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return passed;
}

}  // namespace

int main() {
  bool passed = Classify().status().ok();
  for (const char* variant : {"avx512", "avx2", "baseline"}) {
    const Classify classify({.variant = variant});
    if (!classify.status().ok()) continue;
    const bool solved = SolvesAll(classify);
    std::printf("%s: %s\n", variant, solved ? "right" : "WRONG");
    passed &= solved;
  }
  return passed ? 0 : 1;
}
