// Lets binaries from GCC 13 and later run on systems with GCC 12's libstdc++
// (GLIBCXX_3.4.30), by carrying the two things that it lacks.

#include <cstddef>
#include <ios>
#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 13

template void std::string::_M_replace_cold(char*, std::size_t, const char*,
                                           std::size_t, std::size_t);

namespace {

// <iostream> now leaves it to the library to construct std::cout and the rest.
const std::ios_base::Init kStandardStreams;

}  // namespace

#endif
