// A float64 sum in any order decides nearly every site, and stops at a little above min_samples. Only the
// sums within rounding of it are taken again, exactly, from weights cut into parts that add without error
// (Rump, Ogita and Oishi 2008).
#include "plugins/dbscan/cores.hpp"

#include <fmt/core.h>

#include <bit>
#include <numeric>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/search/ranks/site_turns.hpp"

namespace trivet::dbscan {
namespace {

using kernels::Buffer;

// weight_of(row), added up by site.
template <class WeightOf>
RawVector<double> by_site(const Neighborhoods& neighborhoods, const WeightOf& weight_of) {
  RawVector<double> sums(neighborhoods.sites(), 0);
  const auto row_sites = neighborhoods.row_sites();
  for (Index row = 0; row < std::ssize(row_sites); ++row) sums[row_sites[row]] += weight_of(row);
  return sums;
}

Buffer<double> weigh(const Call& call, const Neighborhoods& neighborhoods, SiteList sites,
                     std::span<const double> weights, double cap) {
  return kernels::answer_in_turns<double>(call, sites, 1, [&](SiteList mine, std::span<double> totals) {
    neighborhoods.weigh(mine, weights, cap, totals);
  });
}

// A sum of n terms errs by less than n 2^-52 times the sum of their sizes, which is at most the sum itself
// and twice all negative weights. So a sum that is farther than this from min_samples lies on the right side
// of it, with room for the final rounding.
double rounding_margin(const Weights& weights, double min_samples) {
  if (weights.add_exactly) return 0;
  return static_cast<double>(weights.of_rows.size() + 2) * 0x1p-51 * (min_samples + 2 * weights.negative_sum);
}

// Each pass takes from every weight the whole multiples of a unit so large that all of them add up to under
// 2^53 units. Weights of about one size are used up in two or three passes.
std::vector<kernels::ExactSum> weigh_exactly(const Call& call, const Neighborhoods& neighborhoods,
                                             SiteList sites, std::vector<double> left) {
  constexpr int kLeastExponent = -1074;
  const int part_bits = 53 - static_cast<int>(std::bit_width(left.size()));
  std::vector<kernels::ExactSum> sums(sites.size());
  while (true) {
    const double largest =
        std::abs(std::ranges::max(left, {}, [](double weight) { return std::abs(weight); }));
    if (largest == 0) return sums;
    const double unit = std::scalbn(1.0, std::max(std::ilogb(largest) + 1 - part_bits, kLeastExponent));
    const RawVector<double> parts = by_site(neighborhoods, [&](Index row) {
      const double part = std::trunc(left[row] / unit) * unit;
      left[row] -= part;
      return part;
    });
    const Buffer<double> totals = weigh(call, neighborhoods, sites, parts, kInfinity);
    for (Index i = 0; i < totals.size(); ++i) sums[i] += totals[i];
  }
}

void decide_exactly(const Call& call, const Neighborhoods& neighborhoods, const Weights& weights,
                    double min_samples, SiteList doubtful, std::span<char> is_core) {
  // An exact sum is large, so a batch of them takes about as much as the weights do.
  const Index batch = neighborhoods.sites() * Index{sizeof(double)} / Index{sizeof(kernels::ExactSum)} + 64;
  for (Index first = 0; first < std::ssize(doubtful); first += batch) {
    const SiteList some = doubtful.subspan(first, std::min(batch, std::ssize(doubtful) - first));
    const std::vector<kernels::ExactSum> sums = weigh_exactly(call, neighborhoods, some, weights.of_rows);
    for (std::size_t i = 0; i < some.size(); ++i) is_core[some[i]] = sums[i].rounded() >= min_samples;
  }
}

}  // namespace

Weights::Weights(const Call& call, Index rows) {
  positive_sum = static_cast<double>(rows);
  if (!call.has("weights")) return;
  const Array given = call.array("weights");
  if (given.rows() != rows)
    throw BadInput(fmt::format("there are {} weights for {} rows", given.rows(), rows), {"weights"});
  positive_sum = 0;
  of_rows.resize(rows);
  for (Index row = 0; row < rows; ++row) {
    const double weight = of_rows[row] = given(row);
    if (!(std::abs(weight) <= kernels::kLargest)) {
      throw BadInput(
          fmt::format("{0} is not a weight, which lies between -{1} and {1}", weight, kernels::kLargest),
          {"weights", row, 0});
    }
    (weight > 0 ? positive_sum : negative_sum) += std::abs(weight);
    all_positive = all_positive && weight > 0;
    add_exactly = add_exactly && weight == std::trunc(weight);
  }
  add_exactly = add_exactly && positive_sum + negative_sum < 0x1p53;
}

Cores find_cores(const Call& call, const Neighborhoods& neighborhoods, const Weights& weights,
                 double min_samples) {
  const Phase phase(call, "cores");
  const Index count = neighborhoods.sites();
  const double margin = rounding_margin(weights, min_samples);
  if (weights.positive_sum < min_samples - margin) {
    throw BadInput(
        fmt::format("min_samples is {}, but all rows together count only {}, so no radius makes a "
                    "core. Lower it, or give more {}.",
                    min_samples, weights.positive_sum, weights.of_rows.empty() ? "rows" : "weight"),
        {"min_samples"});
  }
  Cores cores{std::vector<char>(count)};
  const RawVector<double> own = weights.of_rows.empty()
                                    ? by_site(neighborhoods, [](Index /*row*/) { return 1; })
                                    : by_site(neighborhoods, [&](Index row) { return weights.of_rows[row]; });
  RawVector<std::int32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  // Negative weights may yet take back a part of what a sum has reached.
  const Buffer<double> totals =
      weigh(call, neighborhoods, all, own, min_samples + margin + weights.negative_sum);
  kernels::for_all(call.device(), count, [&, is_core = cores.is_core.data()](std::int32_t site) {
    is_core[site] = totals[site] >= min_samples;
  });
  if (margin > 0) {
    const auto doubtful =
        kernels::collect<std::int32_t>(call.device(), count, [&](std::int32_t site, auto& sites) {
          if (totals[site] > min_samples - margin && totals[site] < min_samples + margin)
            sites.push_back(site);
        });
    decide_exactly(call, neighborhoods, weights, min_samples, doubtful, cores.is_core);
  }
  const auto is_alone = [&](std::int32_t site) {
    return weights.add_exactly && weights.all_positive && totals[site] == own[site];
  };
  cores.border_candidates =
      kernels::collect<std::int32_t>(call.device(), count, [&](std::int32_t site, auto& sites) {
        if (cores.is_core[site] == 0 && !is_alone(site)) sites.push_back(site);
      });
  return cores;
}

}  // namespace trivet::dbscan
