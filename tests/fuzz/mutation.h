// Changes to a file that keep its framing whole, and so get past a reader's
// first checks: a word of text, or a field of a protobuf message.

#ifndef FERRITE_TESTS_FUZZ_MUTATION_H_
#define FERRITE_TESTS_FUZZ_MUTATION_H_

#include <random>
#include <string>

#include "ferrite/tests/fuzz/readers.h"

namespace ferrite::fuzz {

// Makes one change, which depends on nothing but `file` and `random`.
std::string Mutate(std::string file, Reader::Syntax syntax,
                   std::mt19937& random);

// Gives the header of a .firb file or a dump the checksum that it now has.
void Reseal(std::string& container);

}  // namespace ferrite::fuzz

#endif  // FERRITE_TESTS_FUZZ_MUTATION_H_
