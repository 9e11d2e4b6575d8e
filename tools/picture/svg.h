// A picture of a plan's graph, with each kernel's operations grouped.

#ifndef FERRITE_TOOLS_PICTURE_SVG_H_
#define FERRITE_TOOLS_PICTURE_SVG_H_

#include <string>
#include <string_view>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::picture {

// An SVG document that refers to no other file. `caption` goes under the
// graph's name, and `sizes` choose among variants and give each kernel's
// traffic.
std::string DrawSvg(const Plan& plan, const SizeBindings& sizes,
                    std::string_view caption);

}  // namespace ferrite::picture

#endif  // FERRITE_TOOLS_PICTURE_SVG_H_
