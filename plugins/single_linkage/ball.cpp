#include "plugins/single_linkage/ball.hpp"

#include <algorithm>
#include <array>

namespace trivet::single_linkage {
namespace {

// No site is farther from the mean than the width, and this many shells divide that range.
constexpr double kShells = 64;

// By the triangle inequality, which holds for any centre, two sites at radii r and s are at most r + s apart.
// A computed gap errs by at most (columns + 3) 2^-53 of itself, and by less than 1e-150 where squares
// underflow. So their computed gap is within the width if r + s is below what this returns.
double safe_reach(double width, Index columns) {
  return width * (1 - static_cast<double>(columns + 4) * 0x1p-51) - 1e-148;
}

}  // namespace

bool any_beyond(const kernels::Pairs& pairs, std::int32_t site, std::span<const std::int32_t> others,
                double width) {
  constexpr std::size_t kBatch = 32;
  std::array<double, kBatch> gaps{};
  for (std::size_t begin = 0; begin < others.size(); begin += kBatch) {
    const auto batch = others.subspan(begin, std::min(kBatch, others.size() - begin));
    pairs.gaps(site, batch, gaps.data());
    if (*std::max_element(gaps.begin(), gaps.begin() + batch.size()) > width) return true;
  }
  return false;
}

Ball::Ball(const kernels::Pairs& pairs, std::span<const std::int32_t> sites, double width)
    : pairs_(pairs), width_(width), centre_(pairs.columns()), first_size_(std::ssize(sites)) {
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
    return kernels::gap(points.norm(), centre_.data(), cells + pairs_.row(site) * points.columns(),
                        points.columns());
  });
}

void Ball::add(std::int32_t site, double radius) {
  const auto place = static_cast<std::size_t>(radius < width_ ? radius / width_ * kShells : kShells);
  if (place >= shells_.size()) shells_.resize(place + 1);
  shells_[place].radius = std::max(shells_[place].radius, radius);
  shells_[place].sites.push_back(site);
  ++size_;
}

bool Ball::excludes(std::int32_t site, double radius) const {
  const double reach = safe_reach(width_, pairs_.columns());
  for (auto shell = shells_.rbegin(); shell != shells_.rend(); ++shell) {
    if (shell->sites.empty()) continue;
    if (shell->radius + radius < reach) return false;
    if (any_beyond(pairs_, site, shell->sites, width_)) return true;
  }
  return false;
}

}  // namespace trivet::single_linkage
