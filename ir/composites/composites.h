// The composite operators, one family to a file. Each is defined once, by a
// function that emits other operators (see call.h), and that one definition
// gives its checks, its result types and its decomposition.

#ifndef FERRITE_IR_COMPOSITES_COMPOSITES_H_
#define FERRITE_IR_COMPOSITES_COMPOSITES_H_

#include "ferrite/ir/operator.h"

namespace ferrite {

void AddViewComposites(Registry& registry);
void AddCreationComposites(Registry& registry);
void AddPointwiseComposites(Registry& registry);
void AddMathComposites(Registry& registry);
void AddActivationComposites(Registry& registry);
void AddReductionComposites(Registry& registry);
void AddScanComposites(Registry& registry);
void AddNormalizationComposites(Registry& registry);
void AddLookupComposites(Registry& registry);
void AddSortComposites(Registry& registry);
void AddSelectionComposites(Registry& registry);
void AddFourierComposites(Registry& registry);
void AddProductComposites(Registry& registry);
void AddAttentionComposites(Registry& registry);
void AddConvolutionComposites(Registry& registry);
void AddPoolComposites(Registry& registry);
void AddRandomComposites(Registry& registry);
// Comes last, as it extends the other operators to complex types.
void AddComplexComposites(Registry& registry);

}  // namespace ferrite

#endif  // FERRITE_IR_COMPOSITES_COMPOSITES_H_
