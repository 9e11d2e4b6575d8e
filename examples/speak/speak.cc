// Speaks with a Piper voice. The input holds phoneme ids, and the output is a
// WAV file.
//
//   echo 1 0 20 0 59 0 24 0 120 0 27 0 100 0 2 | speak >hello.wav

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <ostream>
#include <span>
#include <string_view>
#include <vector>

#include "examples/speak/voice.h"

namespace {

constexpr int kSamplesPerSecond = 22050;
// The noise of the sound, the length of a phoneme, and the noise of that.
constexpr float kScales[] = {0.667f, 1.0f, 0.333f};

void WriteInteger(int64_t value, int bytes, std::ostream& out) {
  for (int i = 0; i < bytes; ++i) out.put(static_cast<char>(value >> 8 * i));
}

// One channel of 16 bits.
void WriteWav(std::span<const float> samples, std::ostream& out) {
  constexpr int64_t kWidth = 2;
  const int64_t bytes = kWidth * std::ssize(samples);
  out << "RIFF";
  WriteInteger(36 + bytes, 4, out);
  out << "WAVEfmt ";
  WriteInteger(16, 4, out);  // the bytes of these six fields
  WriteInteger(1, 2, out);   // no compression
  WriteInteger(1, 2, out);   // channels
  WriteInteger(kSamplesPerSecond, 4, out);
  WriteInteger(kSamplesPerSecond * kWidth, 4, out);
  WriteInteger(kWidth, 2, out);
  WriteInteger(8 * kWidth, 2, out);
  out << "data";
  WriteInteger(bytes, 4, out);
  for (const float sample : samples)
    WriteInteger(std::lround(std::clamp(sample, -1.0f, 1.0f) * INT16_MAX),
                 kWidth, out);
}

int Fail(std::string_view message) {
  std::cerr << "speak: " << message << "\n";
  return 2;
}

}  // namespace

int main() {
  std::vector<int64_t> ids;
  while (!(std::cin >> std::ws).eof()) {
    if (!(std::cin >> ids.emplace_back())) return Fail("an id is no integer");
  }
  if (ids.empty()) return Fail("the input must hold phoneme ids");
  const int64_t count = std::ssize(ids);

  // The model decides how long the sound is, so that stays in its memory.
  Voice voice;
  Voice::Results results;
  ferrite::aot::Status status = voice.Run({.input = {ids.data(), {1, count}},
                                           .input_lengths = {&count, {1}},
                                           .scales = {kScales, {3}}},
                                          {});
  if (status.ok()) status = voice.GetResults(&results);
  if (!status.ok()) return Fail(status.message);

  WriteWav({results.output.data, results.output.data + results.output.size()},
           std::cout);
  return std::cout.flush() ? 0 : Fail("the output cannot be written");
}
