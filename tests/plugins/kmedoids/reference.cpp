#include "tests/plugins/kmedoids/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "plugins/lib/base/random.hpp"
#include "tests/support/plain_distances.hpp"

namespace trivet::tests {
namespace {

using std::int64_t;

constexpr __int128_t kNoCost = __int128_t{1} << 126;

bool gains(__int128_t before, __int128_t after) {
  return static_cast<double>(before - after) >
         16 * std::numeric_limits<double>::epsilon() * static_cast<double>(before);
}

bool holds(const std::vector<int64_t>& rows, int64_t row) {
  return std::ranges::find(rows, row) != rows.end();
}

}  // namespace

ReferenceMedoids::ReferenceMedoids(const Cloud& cloud) : n_(cloud.rows()) {
  PairTable table = all_pairs(cloud.cells, cloud.columns, cloud.metric);
  reduced_ = std::move(table.keys);
  distances_ = std::move(table.distances);
  std::vector<double> terms;
  for (int64_t i = 0; i < n_ * n_; ++i)
    terms.push_back((cloud.weights.empty() ? 1 : cloud.weights[i % n_]) * distances_[i]);
  // Leaves room for sums of 8,000 terms.
  unit_exponent_ = std::ilogb(std::ranges::max(terms) + 1e-200) - 112;
  for (const double term : terms) {
    const double units = std::ldexp(term, -unit_exponent_);
    if (units != std::floor(units)) throw std::logic_error("the reference cannot add these terms exactly");
    costs_.push_back(static_cast<__int128_t>(units));
  }
}

std::vector<__int128_t> ReferenceMedoids::costs(const Medoids& medoids) const {
  std::vector<__int128_t> least(n_, kNoCost);
  for (const int64_t medoid : medoids) {
    for (int64_t row = 0; row < n_; ++row) least[row] = std::min(least[row], costs_[medoid * n_ + row]);
  }
  return least;
}

__int128_t ReferenceMedoids::loss_with(const std::vector<__int128_t>& costs, int64_t row) const {
  __int128_t sum = 0;
  for (int64_t other = 0; other < n_; ++other) sum += std::min(costs[other], costs_[row * n_ + other]);
  return sum;
}

__int128_t ReferenceMedoids::loss(const Medoids& medoids) const {
  return loss_with(costs(medoids), medoids[0]);
}

std::vector<std::vector<__int128_t>> ReferenceMedoids::costs_without_each(const Medoids& medoids) const {
  std::vector<std::vector<__int128_t>> without;
  for (const int64_t removed : medoids) {
    Medoids rest = medoids;
    std::erase(rest, removed);
    without.push_back(costs(rest));
  }
  return without;
}

// The medoids ascend, before and after.
ReferenceMedoids::Exchange ReferenceMedoids::best_removal(const Medoids& medoids,
                                                          const std::vector<std::vector<__int128_t>>& without,
                                                          int64_t candidate) const {
  Exchange best{kNoCost, medoids};
  for (std::size_t i = 0; i < medoids.size() && !holds(medoids, candidate); ++i) {
    const __int128_t after = loss_with(without[i], candidate);
    if (after >= best.loss) continue;
    best = {after, medoids};
    best.medoids[i] = candidate;
  }
  std::ranges::sort(best.medoids);
  return best;
}

Clusters ReferenceMedoids::pam(int64_t k) const {
  Medoids medoids;
  while (std::ssize(medoids) < k) {
    const std::vector<__int128_t> now = costs(medoids);
    std::pair<__int128_t, int64_t> best{kNoCost, -1};
    for (int64_t row = 0; row < n_; ++row) {
      const __int128_t after = loss_with(now, row);
      if (!holds(medoids, row) && after <= best.first) best = {after, row};
    }
    medoids.push_back(best.second);
  }
  std::ranges::sort(medoids);
  for (int64_t swaps = 0;; ++swaps) {
    const auto without = costs_without_each(medoids);
    Exchange best{kNoCost, {}};
    for (int64_t candidate = 0; candidate < n_; ++candidate) {
      Exchange exchange = best_removal(medoids, without, candidate);
      if (exchange.loss < best.loss) best = std::move(exchange);
    }
    if (!gains(loss(medoids), best.loss)) return clusters(medoids, swaps);
    medoids = best.medoids;
  }
}

Clusters ReferenceMedoids::fasterpam(int64_t k, std::uint64_t seed) const {
  Medoids order;
  for (int64_t row = 0; row < n_; ++row) {
    if (std::count(&reduced_[row * n_], &reduced_[row * n_ + row], 0) == 0) order.push_back(row);
  }
  const int64_t count = std::ssize(order);
  kernels::Random random(seed);
  for (int64_t i = 0; i < count; ++i) std::swap(order[i], order[i + random.below(count - i)]);
  Exchange now{0, {order.begin(), order.begin() + k}};
  std::ranges::sort(now.medoids);
  now.loss = loss(now.medoids);
  auto without = costs_without_each(now.medoids);
  int64_t swaps = 0;
  for (int64_t turn = 0, idle = 0; idle < count; ++turn, ++idle) {
    const Exchange exchange = best_removal(now.medoids, without, order[turn % count]);
    if (!gains(now.loss, exchange.loss)) continue;
    now = exchange;
    without = costs_without_each(now.medoids);
    ++swaps;
    idle = 0;
  }
  return clusters(now.medoids, swaps);
}

Clusters ReferenceMedoids::clusters(const Medoids& medoids, int64_t swaps) const {
  Clusters result{.loss = std::ldexp(static_cast<double>(loss(medoids)), unit_exponent_), .swaps = swaps};
  for (int64_t row = 0; row < n_; ++row) {
    const int64_t nearest = holds(medoids, row) ? row : std::ranges::min(medoids, {}, [&](int64_t m) {
      return reduced_[m * n_ + row];
    });
    if (!holds(result.medoids, nearest)) result.medoids.push_back(nearest);
    result.labels.push_back(std::ranges::find(result.medoids, nearest) - result.medoids.begin());
    result.distances.push_back(distances_[nearest * n_ + row]);
  }
  return result;
}

}  // namespace trivet::tests
