#include "plugins/lib/distance/metric.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace trivet::kernels {
namespace {

// In the order of Metric.
constexpr std::array kNames{"euclidean", "manhattan", "chebyshev", "cosine", "haversine"};

}  // namespace

double greatest_reduced_within(Metric metric, double distance) {
  if (distance_from_reduced(metric, kInfinity) <= distance) return kInfinity;
  // Doubles that are not negative have the order of their bits.
  std::uint64_t within = 0;
  auto beyond = std::bit_cast<std::uint64_t>(kInfinity);
  while (beyond - within > 1) {
    const std::uint64_t middle = within + (beyond - within) / 2;
    (distance_from_reduced(metric, std::bit_cast<double>(middle)) <= distance ? within : beyond) = middle;
  }
  return std::bit_cast<double>(within);
}

Parameter metric_parameter() {
  return {
      .name = "metric",
      .help = "The distance between rows; haversine takes latitude and longitude in degrees, and gives km",
      .type = TRIVET_TEXT,
      .choices = {kNames.begin(), kNames.end()},
      .fallback = kNames[0]};
}

Metric metric_named(const std::string& name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw BadInput("\"" + name + "\" is not a metric", {"metric"});
  return static_cast<Metric::Kind>(found - kNames.begin());
}

}  // namespace trivet::kernels
