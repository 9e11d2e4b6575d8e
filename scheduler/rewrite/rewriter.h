// Applies rewrites to the pieces of a program.

#ifndef FERRITE_SCHEDULER_REWRITE_REWRITER_H_
#define FERRITE_SCHEDULER_REWRITE_REWRITER_H_

#include <span>

#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// Offers each piece that has no arrangement yet to `rewrite`, once.
void RewriteOnce(Rewrite& rewrite, std::span<Variant> variants,
                 NestProgram& program);

// Offers each such piece that is fused to the last of `rewrites`; the others
// have refused it already. The new pieces that have no arrangement get their
// loops normalised, and go to the first of all `rewrites` that takes them, and
// so on.
void RewriteToFixpoint(std::span<Rewrite* const> rewrites,
                       std::span<Variant> variants, NestProgram& program);

// Arranges the fused pieces that no rewrite has.
void ArrangeRest(std::span<Variant> variants);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_REWRITER_H_
