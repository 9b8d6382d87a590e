// The step `linkage`: merges the two nearest clusters again and again, by the distance of Ward (1963), the
// average one (Sokal and Michener 1958) or the greatest (Sorensen 1948). On a tie, the pair with the lower
// least rows goes first. criterion.hpp has the formulas.
#pragma once

#include "plugins/linkage/links/kernels.hpp"
#include "trivet/plugin.hpp"

namespace trivet::linkage {

Declaration declare();
// With the passes over groups on the host.
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
// Memory beyond `estimated_bytes` goes to a larger matrix.
void run(const Call& call, const Kernels& kernels, Index estimated_bytes);

}  // namespace trivet::linkage
