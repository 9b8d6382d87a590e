#include "plugins/single_linkage/ball.hpp"

#include <algorithm>

namespace trivet::single_linkage {
namespace {

// No site is farther from the mean than max_diameter, and this many shells divide that range.
constexpr double kShells = 64;

}  // namespace

Ball::Ball(const kernels::PairDistances& pairs, std::span<const std::int32_t> sites, double max_diameter)
    : pairs_(pairs), max_diameter_(max_diameter), centre_(pairs.columns()), first_size_(std::ssize(sites)) {
  const Index columns = pairs.columns();
  pairs.points()->visit([&](const auto* cells) {
    for (const std::int32_t site : sites) {
      const auto* row = cells + pairs.row(site) * columns;
      for (Index c = 0; c < columns; ++c) centre_[c] += row[c];
    }
  });
  for (double& sum : centre_) sum /= static_cast<double>(first_size_);
  for (const std::int32_t site : sites) add(site, radius_of(site));
}

double Ball::radius_of(std::int32_t site) const {
  const kernels::Points& points = *pairs_.points();
  return points.visit([&](const auto* cells) {
    return kernels::reduced_distance(points.norm(), centre_.data(),
                                     cells + pairs_.row(site) * points.columns(), points.columns());
  });
}

void Ball::add(std::int32_t site, double radius) {
  const auto place =
      static_cast<std::size_t>(radius < max_diameter_ ? radius / max_diameter_ * kShells : kShells);
  if (place >= shells_.size()) shells_.resize(place + 1);
  shells_[place].radius = std::max(shells_[place].radius, radius);
  shells_[place].sites.push_back(site);
  ++size_;
}

template <class Test>
bool Ball::all_suspects(double radius, const Test& test) const {
  for (auto shell = shells_.rbegin(); shell != shells_.rend(); ++shell) {
    if (shell->sites.empty()) continue;
    if (triangle_bound(shell->radius, radius, pairs_.columns()) <= max_diameter_) break;
    if (!test(std::span(shell->sites))) return false;
  }
  return true;
}

Index Ball::suspects(double radius) const {
  Index count = 0;
  all_suspects(radius, [&](std::span<const std::int32_t> sites) {
    count += std::ssize(sites);
    return true;
  });
  return count;
}

bool Ball::excludes(std::int32_t site, double radius, Index part, Index parts) const {
  return !all_suspects(radius, [&](std::span<const std::int32_t> sites) {
    const Index begin = std::ssize(sites) * part / parts;
    return all_within(pairs_, site, sites.subspan(begin, std::ssize(sites) * (part + 1) / parts - begin),
                      max_diameter_);
  });
}

}  // namespace trivet::single_linkage
