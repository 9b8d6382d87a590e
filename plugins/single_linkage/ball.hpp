// A cluster's sites in shells around its centre, so that few of them need testing against a limit.
#pragma once

#include <vector>

#include "plugins/kernels/pairs.hpp"

namespace trivet::single_linkage {

// Whether any of `others` is farther than `width` from `site`.
bool any_beyond(const kernels::Pairs& pairs, std::int32_t site, std::span<const std::int32_t> others,
                double width);

class Ball {
 public:
  // The sites are items of `pairs`, which come from points, and no two of them are more than `width` apart.
  Ball(const kernels::Pairs& pairs, std::span<const std::int32_t> sites, double width);

  // The gap from the centre.
  [[nodiscard]] double radius_of(std::int32_t site) const;
  void add(std::int32_t site, double radius);
  // Whether any site of the ball is farther than the width from this one.
  [[nodiscard]] bool excludes(std::int32_t site, double radius) const;
  // Whether it has grown so much that a new centre is worth finding.
  [[nodiscard]] bool is_outgrown() const { return size_ >= first_size_ + first_size_ / 2; }

 private:
  struct Shell {
    double radius = 0;  // the greatest of its sites
    std::vector<std::int32_t> sites;
  };

  const kernels::Pairs& pairs_;
  double width_;
  std::vector<double> centre_;
  std::vector<Shell> shells_;  // from the inside out
  Index first_size_;
  Index size_ = 0;
};

}  // namespace trivet::single_linkage
