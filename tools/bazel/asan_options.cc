// Protobuf is prebuilt, so only some code would mark the ends of its arrays.
// ASAN_OPTIONS would not reach the programs that run during a build.

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() {
  return "detect_container_overflow=0";
}
