// The installed driver of `silhouette`, with a kernel of this backend's own.
#include <trivet/drivers/silhouette/driver.hpp>

namespace {

using namespace trivet;

kernels::DistanceSums distance_sums(const Call& call, const kernels::PairDistances& pairs,
                                    const kernels::Groups& groups) {
  return [&](Range rows, std::span<kernels::DistanceSum> out) {
    call.device().for_each(rows.size(), [&](Index i, int /*worker*/) {
      call.check_stop();
      for (Index group = 0; group < groups.size(); ++group) {
        kernels::DistanceSum sum{};
        for (Index at = groups.starts[group]; at < groups.starts[group + 1]; ++at)
          sum.add(kernels::distance_from_reduced(pairs.metric(),
                                                 pairs.reduced_distance(rows.begin + i, groups.members[at])));
        out[group * rows.size() + i] = sum;
      }
    });
  };
}

}  // namespace

TRIVET_ALGORITHM(
        .declare = silhouette::declare, .estimate = silhouette::host_estimate,
        .run = [](const Call& call) { silhouette::run(call, distance_sums); })
