#include "ferrite/runtime/dump/dump.h"

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;

Dump Sample() {
  Dump dump = {.graph = *ParseGraph(R"(graph f(x: f32[n, 2], k: size) {
                 return y: x * f32[2] {3, 4} + k
               })"),
               .sizes = {{"n", 3}, {"k", 7}}};
  dump.inputs = *RandomInputs(dump.graph, dump.sizes);
  dump.outputs = *Interpret(dump.graph, dump.inputs, dump.sizes);
  return dump;
}

std::string ErrorOf(std::string_view file) {
  return std::string(DeserializeDump(file).status().message());
}

TEST(DumpTest, KeepsEverything) {
  Dump dump = Sample();
  dump.options.device = Device::kCuda;
  dump.options.isa = cpu::Isa::kAvx512;
  dump.options.schedule = {.size_hints = {{"n", 99}},
                           .fuse = false,
                           .unfused_operators = {"exp"},
                           .size_variants = false,
                           .share_launches = false,
                           .reduction = ForcedReduction::kSplit,
                           .lanes = ForcedLanes::kColumnWise,
                           .gemm = ForcedGemm::kLibrary};
  dump.misaligned = true;
  const std::string path = testing::TempDir() + "/sample.fird";
  ASSERT_THAT(SaveDump(dump, path), IsOk());
  const absl::StatusOr<Dump> copy = LoadDump(path);
  ASSERT_THAT(copy, IsOk());
  EXPECT_EQ(PrintGraph(copy->graph), PrintGraph(dump.graph));
  EXPECT_EQ(copy->options.device, Device::kCuda);
  EXPECT_EQ(copy->options.isa, cpu::Isa::kAvx512);
  EXPECT_EQ(copy->options.schedule.size_hints.at("n"), 99);
  EXPECT_FALSE(copy->options.schedule.fuse);
  EXPECT_EQ(copy->options.schedule.unfused_operators,
            dump.options.schedule.unfused_operators);
  EXPECT_FALSE(copy->options.schedule.size_variants);
  EXPECT_EQ(copy->options.schedule.reduction, ForcedReduction::kSplit);
  EXPECT_EQ(copy->options.schedule.lanes, ForcedLanes::kColumnWise);
  EXPECT_EQ(copy->options.schedule.gemm, ForcedGemm::kLibrary);
  EXPECT_FALSE(copy->options.schedule.share_launches);
  EXPECT_EQ(copy->sizes, dump.sizes);
  EXPECT_TRUE(copy->misaligned);
  EXPECT_EQ(copy->inputs, dump.inputs);
  EXPECT_EQ(copy->outputs, dump.outputs);
}

TEST(DumpTest, KeepsACallWithoutOutputs) {
  Dump dump = Sample();
  dump.outputs.reset();
  for (const char* fault : {"", "index out of range"}) {
    dump.fault = fault;
    const Dump copy = *DeserializeDump(SerializeDump(dump));
    EXPECT_FALSE(copy.outputs.has_value());
    EXPECT_EQ(copy.fault, fault);
  }
}

TEST(DumpTest, NoDamageIsMisread) {
  const std::string file = SerializeDump(Sample());
  for (size_t i = 0; i < file.size(); ++i) {
    ASSERT_THAT(ErrorOf(file.substr(0, i)), HasSubstr("truncated")) << i;
    std::string damaged = file;
    damaged[i] ^= 1;
    const absl::StatusOr<Dump> dump = DeserializeDump(damaged);
    // Only padding can change unnoticed.
    ASSERT_TRUE(!dump.ok() || SerializeDump(*dump) == file) << i;
  }
}

TEST(DumpTest, NamesTheCause) {
  std::string file = SerializeDump(Sample());
  EXPECT_THAT(ErrorOf(SerializeGraph(Sample().graph)),
              HasSubstr("not a .fird file"));
  EXPECT_THAT(ErrorOf(file.substr(0, file.size() - 1)),
              HasSubstr("it ends within output 'y'"));
  file.back() ^= 1;
  EXPECT_THAT(ErrorOf(file),
              HasSubstr("output 'y' does not match its checksum"));
  file[8] = 4;
  EXPECT_THAT(ErrorOf(file), HasSubstr("version 4, from a newer Ferrite"));
}

TEST(DumpTest, KeepsTheOptionsThatChooseKernels) {
  Dump dump = {.graph = *ParseGraph("graph f() { return iota(shape=[2]) }")};
  dump.options.schedule = {.unfused_operators = {"exp", "sum"},
                           .size_variants = false};
  const ScheduleOptions copy =
      DeserializeDump(SerializeDump(dump))->options.schedule;
  EXPECT_EQ(copy.unfused_operators, dump.options.schedule.unfused_operators);
  EXPECT_FALSE(copy.size_variants);
}

TEST(DumpTest, RefusesACallThatDoesNotSuitItsGraph) {
  const std::vector<std::pair<std::string, std::function<void(Dump&)>>> cases =
      {
          {"its sizes", [](Dump& d) { d.sizes.erase("k"); }},
          {"its sizes", [](Dump& d) { d.sizes["k"] = -1; }},
          {"input 'x' does not have", [](Dump& d) { d.sizes["n"] = 2; }},
          {"0 outputs, but its graph has 1",
           [](Dump& d) { d.outputs->clear(); }},
      };
  for (const auto& [message, damage] : cases) {
    Dump dump = Sample();
    damage(dump);
    EXPECT_THAT(ErrorOf(SerializeDump(dump)), HasSubstr(message));
  }
}

}  // namespace
}  // namespace ferrite
