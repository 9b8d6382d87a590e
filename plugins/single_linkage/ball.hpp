// A cluster's sites in shells around its mean. A new site at radius r lies at most r + s from those at radius
// s, so only the outer shells, where that exceeds max_diameter, need be measured. All distances here are
// reduced.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "plugins/lib/distance/pairs.hpp"

namespace trivet::single_linkage {

// The triangle inequality, for computed distances: if two sides are at most a and b, the third is at most
// this. A computed distance errs by at most (columns + 3) 2^-53 of itself, and by less than 1e-150 where
// squares underflow. The sides' errors, the third's and this formula's own add up to less than four times
// that.
inline double triangle_bound(double a, double b, Index columns) {
  return (a + b) * (1 + static_cast<double>(columns + 3) * 0x1p-51) + 4e-150;
}

// Calls test(other, reduced distance) for each of `others` with its reduced distance from `site`, until it
// answers false.
template <class Test>
bool all_reduced(const kernels::PairDistances& pairs, std::int32_t site, std::span<const std::int32_t> others,
                 const Test& test) {
  constexpr std::size_t kBatch = 16;
  std::array<double, kBatch> reduced;
  for (std::size_t begin = 0; begin < others.size(); begin += kBatch) {
    const auto batch = others.subspan(begin, std::min(kBatch, others.size() - begin));
    pairs.reduced_distances(site, batch, reduced.data());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (!test(batch[i], reduced[i])) return false;
    }
  }
  return true;
}

inline bool all_within(const kernels::PairDistances& pairs, std::int32_t site,
                       std::span<const std::int32_t> others, double max_diameter) {
  return all_reduced(pairs, site, others, [max_diameter](std::int32_t /*other*/, double reduced) {
    return reduced <= max_diameter;
  });
}

class Ball {
 public:
  // The sites are items of `pairs`, which come from points, and no two of them are more than `max_diameter`
  // apart.
  Ball(const kernels::PairDistances& pairs, std::span<const std::int32_t> sites, double max_diameter)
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

  // The reduced distance from the centre.
  [[nodiscard]] double radius_of(std::int32_t site) const {
    const kernels::Points& points = *pairs_.points();
    return points.visit([&](const auto* cells) {
      return kernels::reduced_distance(points.norm(), centre_.data(),
                                       cells + pairs_.row(site) * points.columns(), points.columns());
    });
  }

  void add(std::int32_t site, double radius) {
    const auto place =
        static_cast<std::size_t>(radius < max_diameter_ ? radius / max_diameter_ * kShells : kShells);
    if (place >= shells_.size()) shells_.resize(place + 1);
    shells_[place].radius = std::max(shells_[place].radius, radius);
    shells_[place].sites.push_back(site);
    ++size_;
  }

  // How many of its sites the triangle inequality leaves to be tested against one at this radius.
  [[nodiscard]] Index suspects(double radius) const {
    Index count = 0;
    all_suspects(radius, [&](std::span<const std::int32_t> sites) {
      count += std::ssize(sites);
      return true;
    });
    return count;
  }

  // Whether any in one of `parts` equal parts of those is farther than max_diameter from this site.
  [[nodiscard]] bool excludes(std::int32_t site, double radius, Index part, Index parts) const {
    return !all_suspects(radius, [&](std::span<const std::int32_t> sites) {
      const Index begin = std::ssize(sites) * part / parts;
      return all_within(pairs_, site, sites.subspan(begin, std::ssize(sites) * (part + 1) / parts - begin),
                        max_diameter_);
    });
  }

  // Whether it has grown so much that a new centre is worth finding.
  [[nodiscard]] bool is_outgrown() const { return size_ >= first_size_ + first_size_ / 2; }

 private:
  // No site is farther from the mean than max_diameter, and this many shells divide that range.
  static constexpr double kShells = 64;

  struct Shell {
    double radius = 0;  // the greatest of its sites
    std::vector<std::int32_t> sites;
  };

  // Calls test(sites) on the shells that hold suspects, from the outside in, until it answers false.
  template <class Test>
  bool all_suspects(double radius, const Test& test) const {
    for (auto shell = shells_.rbegin(); shell != shells_.rend(); ++shell) {
      if (shell->sites.empty()) continue;
      if (triangle_bound(shell->radius, radius, pairs_.columns()) <= max_diameter_) break;
      if (!test(std::span(shell->sites))) return false;
    }
    return true;
  }

  const kernels::PairDistances& pairs_;
  double max_diameter_;
  std::vector<double> centre_;
  std::vector<Shell> shells_;  // from the inside out
  Index first_size_;
  Index size_ = 0;
};

}  // namespace trivet::single_linkage
