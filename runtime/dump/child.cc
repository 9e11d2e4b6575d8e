#include "ferrite/runtime/dump/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ferrite/ir/file_io.h"

namespace ferrite {
namespace {

// A reply is a byte for the status code, then the error's message, or else a
// byte for the verdict's kind and then its lines.
std::string Encode(const absl::StatusOr<Verdict>& verdict) {
  std::string reply(1, static_cast<char>(verdict.status().code()));
  if (!verdict.ok()) return absl::StrCat(reply, verdict.status().message());
  reply += static_cast<char>(verdict->kind);
  reply += verdict->summary;
  for (const std::string& line : verdict->details) reply += "\n" + line;
  return reply;
}

absl::StatusOr<Verdict> Decode(std::string_view reply) {
  const auto code = static_cast<absl::StatusCode>(reply[0]);
  if (code != absl::StatusCode::kOk) return absl::Status(code, reply.substr(1));
  const std::vector<std::string> lines = absl::StrSplit(reply.substr(2), '\n');
  return Verdict{static_cast<Verdict::Kind>(reply[1]),
                 lines.front(),
                 {lines.begin() + 1, lines.end()}};
}

std::string ReadAll(int file) {
  std::string bytes;
  char block[4096];
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file, block, sizeof block));
    if (count <= 0) return bytes;
    bytes.append(block, count);
  }
}

Verdict Crash(int wait_status) {
  return {
      Verdict::Kind::kCrashes,
      WIFSIGNALED(wait_status)
          ? absl::StrCat("crashes: ", strsignal(WTERMSIG(wait_status)))
          : absl::StrCat("crashes: exit status ", WEXITSTATUS(wait_status))};
}

}  // namespace

absl::StatusOr<Verdict> ReplayInChild(const Dump& dump,
                                      const ReplayOptions& options) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a pipe");
  }
  const auto [from_child, to_parent] = ends;
  const pid_t child = fork();
  if (child == 0) {
    close(from_child);
    // Not exit, which would flush the parent's buffers a second time.
    _exit(WriteAll(to_parent, Encode(Replay(dump, options))) ? 0 : 1);
  }
  const int fork_error = errno;
  close(to_parent);
  const std::string reply = ReadAll(from_child);
  close(from_child);
  if (child < 0) return absl::ErrnoToStatus(fork_error, "cannot fork");
  // If SIGCHLD is ignored there is no status, and the reply alone decides.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status != 0 || reply.empty()) return Crash(status);
  return Decode(reply);
}

}  // namespace ferrite
