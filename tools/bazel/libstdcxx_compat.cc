// Lets binaries from GCC 13 and later load on systems with GCC 12's libstdc++
// (GLIBCXX_3.4.30), by carrying the one newer function that they call.

#include <cstddef>
#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 13
template void std::string::_M_replace_cold(char*, std::size_t, const char*,
                                           std::size_t, std::size_t);
#endif
