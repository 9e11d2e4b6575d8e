// The table of round trips is in ../text/text_test.cc.

#include "ferrite/ir/proto/serialize.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/proto/graph.pb.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;

// Its constants are the bytes "abc" and "de".
Graph Sample() {
  return *ParseGraph(R"(graph f(x: u8[n + 1]) {
    c = u8[3] {97, 98, 99}
    d = u8[2] {100, 101}
    return concat(x, c, d)
  })");
}

// Empty if the file is good.
std::string ErrorOf(std::string_view file) {
  return std::string(DeserializeGraph(file).status().message());
}

TEST(SerializeTest, RandomGraphsRoundTrip) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Graph graph = MakeRandomProgram(seed)->graph;
    const absl::StatusOr<Graph> copy = DeserializeGraph(SerializeGraph(graph));
    ASSERT_THAT(copy, IsOk()) << PrintGraph(graph);
    EXPECT_EQ(PrintGraph(*copy), PrintGraph(graph));
  }
}

TEST(SerializeTest, BlobsAreAligned) {
  const std::string file = SerializeGraph(Sample());
  EXPECT_EQ(file.rfind("abc") % proto::kBlobAlignment, 0);
  EXPECT_EQ(file.rfind("de"), file.rfind("abc") + proto::kBlobAlignment);
}

TEST(SerializeTest, KeepsNamesAndOrigins) {
  Graph graph = Sample();
  graph.nodes[3].names = {"c"};
  graph.nodes[3].origin = "flip";
  const absl::StatusOr<Graph> copy = DeserializeGraph(SerializeGraph(graph));
  ASSERT_THAT(copy, IsOk());
  EXPECT_EQ(copy->nodes[3].names, graph.nodes[3].names);
  EXPECT_EQ(copy->nodes[3].origin, "flip");
}

TEST(SerializeTest, RefusesAnOriginThatIsNoOperator) {
  Graph graph = Sample();
  graph.nodes[3].origin = "*/ #include";
  EXPECT_THAT(ErrorOf(SerializeGraph(graph)),
              HasSubstr("corrupt: node 3 (concat): its origin is no operator"));
}

TEST(SerializeTest, ReportsEveryTruncation) {
  const std::string file = SerializeGraph(Sample());
  for (size_t size = 0; size < file.size(); ++size) {
    ASSERT_THAT(ErrorOf(file.substr(0, size)), HasSubstr("truncated")) << size;
  }
}

TEST(SerializeTest, NoChangedByteIsMisread) {
  const std::string file = SerializeGraph(Sample());
  for (size_t i = 0; i < file.size(); ++i) {
    std::string damaged = file;
    damaged[i] ^= 1;
    const absl::StatusOr<Graph> graph = DeserializeGraph(damaged);
    // Only padding can change unnoticed.
    ASSERT_TRUE(!graph.ok() || SerializeGraph(*graph) == file) << i;
  }
}

TEST(SerializeTest, NamesTheDamagedPart) {
  const std::string file = SerializeGraph(Sample());
  const auto with_byte = [&](size_t position, char byte) {
    return ErrorOf(std::string(file).replace(position, 1, 1, byte));
  };
  EXPECT_THAT(with_byte(0, 'g'), HasSubstr("not a .firb file"));
  EXPECT_THAT(with_byte(8, 4), HasSubstr("version 4, from a newer Ferrite"));
  EXPECT_THAT(with_byte(24, 0), HasSubstr("header does not match"));
  EXPECT_THAT(with_byte(file.size() - 1, 0), HasSubstr("constant does not"));
}

TEST(SerializeTest, RefusesAnIntactHeaderThatMakesNoSense) {
  using Header = proto::Graph;
  const auto call = [](Header& h) {
    return h.mutable_nodes(3)->mutable_call();
  };
  const auto constant = [](Header& h) {
    return h.mutable_nodes(1)->mutable_constant();
  };
  const auto extent = [](Header& h) {
    return h.mutable_nodes(0)->mutable_input()->mutable_shape()->mutable_items(
        0);
  };
  const std::vector<std::pair<std::string, std::function<void(Header&)>>>
      cases = {
          {"frob", [&](Header& h) { call(h)->set_op("frob"); }},
          {"operand",
           [&](Header& h) { call(h)->mutable_operands(0)->set_node(9); }},
          {"no value", [&](Header& h) { call(h)->add_attributes(); }},
          {"type 'f8'", [&](Header& h) { constant(h)->set_dtype("f8"); }},
          {"does not match its shape",
           [&](Header& h) { constant(h)->add_shape(int64_t{1} << 40); }},
          {"truncated", [&](Header& h) { constant(h)->set_offset(-1); }},
          {"malformed",
           [&](Header& h) { extent(h)->mutable_steps()->RemoveLast(); }},
          {"malformed", [&](Header& h) { extent(h)->add_steps(); }},
          {"node is empty", [](Header& h) { h.add_nodes(); }},
          {"names no value",
           [](Header& h) { h.mutable_nodes(1)->add_names("e"); }},
      };
  const Graph sample = Sample();
  const std::string file = SerializeGraph(sample);
  const auto with_header = [&](std::string_view header) {
    proto::ContainerWriter container;
    for (const Node& node : sample.nodes) {
      if (node.data) container.AddBlob(*node.data);
    }
    return Collect([&](ByteSink sink) {
      container.Write(proto::kGraphFile, header, sink);
    });
  };
  for (const auto& [message, damage] : cases) {
    Header header;
    ASSERT_TRUE(header.ParseFromString(
        proto::ContainerReader::Open(proto::kGraphFile, file)->header()));
    damage(header);
    EXPECT_THAT(ErrorOf(with_header(header.SerializeAsString())),
                HasSubstr(message));
  }
  EXPECT_THAT(ErrorOf(with_header("\xFF")),
              HasSubstr("the header is not a graph"));
}

}  // namespace
}  // namespace ferrite
