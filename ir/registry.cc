#include "ferrite/ir/registry.h"

#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/primitives/primitives.h"

namespace ferrite {

const Registry& StandardRegistry() {
  static const Registry* const kRegistry = [] {
    auto* registry = new Registry;
    AddComputePrimitives(*registry);
    AddMovementPrimitives(*registry);
    AddIndexingPrimitives(*registry);
    AddControlPrimitives(*registry);
    AddViewComposites(*registry);
    AddCreationComposites(*registry);
    AddPointwiseComposites(*registry);
    AddMathComposites(*registry);
    AddActivationComposites(*registry);
    AddReductionComposites(*registry);
    AddScanComposites(*registry);
    AddNormalizationComposites(*registry);
    AddLookupComposites(*registry);
    AddSortComposites(*registry);
    AddSelectionComposites(*registry);
    AddFourierComposites(*registry);
    AddProductComposites(*registry);
    AddAttentionComposites(*registry);
    AddConvolutionComposites(*registry);
    AddPoolComposites(*registry);
    AddRandomComposites(*registry);
    AddComplexComposites(*registry);
    return registry;
  }();
  return *kRegistry;
}

}  // namespace ferrite
