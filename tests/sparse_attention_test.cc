// Attention that skips the blocks which its mask hides, in both directions.

#include "ferrite/scheduler/options.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

const Case kSparse[] = {
    // A window, and a few keys that all queries see.
    {"q: bf16[2, n, 16], k: bf16[2, n, 16]",
     R"(key = iota([n])
query = unsqueeze(key, 1)
return attention(q, k, k, and(key <= query, or(query - key < 150, key < 4))))",
     "",
     {{{"n", 700}}, {{"n", 70}}, {{"n", 0}}}},
    // More blocks than a warp classifies at a time, some hidden from all.
    {"q: f16[70, 8], k: f16[17000, 8], blocks: i8[2, 133]",
     R"(kinds = index_select(index_select(blocks, iota([70]) // 64, 0), iota([17000]) // 128, 1)
inside = (unsqueeze(iota([70]), 1) + iota([17000])) % 3 == 0
return attention(q, k, k, and(kinds > 90, or(kinds > 110, inside))))"},
    // Packed documents, which heads share.
    {"q: bf16[2, 2, 300, 8], k: bf16[2, 2, 300, 8], starts: u8[2, 1, 300]",
     R"(document = cumsum(cast(starts < 3, i32), axis=2)
return attention(q, k, k, unsqueeze(document, 3) == unsqueeze(document, 2), causal=true))"},
    // Padding at the end of each sequence.
    {"q: bf16[3, n, 16], k: bf16[3, m, 16], lengths: u8[3, 1, 1]",
     "return attention(q, k, k, iota([m]) % 1000 < cast(lengths, i64))",
     "",
     {{{"n", 200}, {"m", 330}}, {{"n", 0}, {"m", 5}}}},
};

const Case kGradients[] = {
    // The queries of both heads are one operand, which TMA fetches in runs.
    {"q: bf16[1, 2, 256, 64] strides [32768, 64, 128, 1], k: bf16[1, 1, 256, "
     "64], "
     "g: bf16[1, 2, 256, 64] strides [32768, 64, 128, 1]",
     R"(y, l = attention_with_logsumexp(q, k, k, causal=true)
dq, dk, dv, ds = attention_backward(q, k, k, g, y, l, causal=true)
return dq, dk, dv)",
     "back-to-back"},
    {"q: f16[1, 200, 72], k: f16[1, 200, 72], g: f16[1, 200, 72], starts: "
     "u8[200]",
     R"(document = cumsum(cast(starts < 3, i32), axis=0)
seen = unsqueeze(document, 1) == document
y, l = attention_with_logsumexp(q, k, k, seen)
dq, dk, dv, ds = attention_backward(q, k, k, g, y, l, seen)
return dq, dk, dv)",
     "back-to-back"},
    // Gains, as dropout has them.
    {"q: f16[2, 130, 16], k: f16[2, 130, 16], g: f16[2, 130, 16], a: i8[2, "
     "130, 1], b: i8[130]",
     R"(gains = cast(xor(a, b) > -64, f32) * 1.25
y, l = attention_with_gains(q, k, k, gains, causal=true)
dq, dk, dv, ds = attention_with_gains_backward(q, k, k, g, y, l, gains, causal=true)
return y, dq, dk, dv)",
     "back-to-back"},
    // A mask that is added, as PyTorch's is, and values that are narrower.
    {"q: bf16[2, 150, 72], k: bf16[2, 200, 72], v: bf16[2, 200, 24], g: "
     "bf16[2, 150, 24], lengths: u8[2, 1, 1]",
     R"(bias = cast(where(iota([200]) <= cast(lengths, i64), 0.0, -inf), bf16)
y, l = attention_with_logsumexp(q, k, v, bias)
dq, dk, dv, ds = attention_backward(q, k, v, g, y, l, bias)
return dq, dk, dv)",
     "back-to-back"},
};

class SparseAttentionTest : public BackendTest {};
FERRITE_ON_EVERY_BACKEND(SparseAttentionTest);

TEST_P(SparseAttentionTest, InEachForm) {
  if (GetParam() != "cuda") GTEST_SKIP() << "a CPU has masks of its own";
  for (const ForcedGemm form : {ForcedGemm::kTemplate, ForcedGemm::kPipelined})
    CheckRoughly(kSparse, Compiled(Options({.gemm = form})));
  CheckRoughly(kGradients, Compiled(Options({.gemm = ForcedGemm::kPipelined})));
}

TEST(EmulatedSparseAttentionTest, Plain) {
  CheckRoughly(kSparse, OnSmallGpu(ForcedGemm::kTemplate));
}
TEST(EmulatedSparseAttentionTest, Pipelined) {
  CheckRoughly(kSparse, OnSmallGpu(ForcedGemm::kPipelined));
}
TEST(EmulatedSparseAttentionTest, Gradients) {
  CheckRoughly(kGradients, OnSmallGpu(ForcedGemm::kPipelined));
}

}  // namespace
}  // namespace ferrite
