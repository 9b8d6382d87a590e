#include "plugins/hdbscan/linkage.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/hierarchy/dendrogram.hpp"

namespace trivet::hdbscan {
namespace {

using kernels::for_all;
using kernels::kLightGrain;

double weight_of(const Device& device, const Linkage& linkage) {
  std::vector<kernels::ExactSum> sums(device.workers());
  device.for_ranges(linkage.merges(), kLightGrain, [&](Range range, int worker) {
    kernels::ExactSum sum;
    for (Index merge = range.begin; merge < range.end; ++merge) {
      if (std::isfinite(linkage.height(merge))) sum += linkage.height(merge);
    }
    sums[worker] += sum;
  });
  return std::reduce(sums.begin(), sums.end()).rounded();
}

}  // namespace

Linkage::Linkage(const Device& device, hierarchy::Edges forest, Index leaves)
    : merges_(std::move(forest)), sizes_(leaves - 1) {
  const std::size_t edges = merges_.size();
  merges_.resize(leaves - 1);
  hierarchy::for_each_merge(std::span(merges_).first(edges), leaves, [&](auto... cells) { set(cells...); });
  weight_ = weight_of(device, *this);
}

Linkage::Linkage(const Device& device, const Array& matrix) : merges_(matrix.rows()), sizes_(matrix.rows()) {
  hierarchy::check_linkage(matrix);
  for_all(device, merges(), [&](Index merge) {
    set(merge, static_cast<Index>(matrix(merge, 0)), static_cast<Index>(matrix(merge, 1)), matrix(merge, 2),
        static_cast<std::int32_t>(matrix(merge, 3)));
  });
  for (Index merge = 1; merge < merges(); ++merge) {
    if (height(merge) >= height(merge - 1)) continue;
    throw BadInput(
        fmt::format("the height falls from {} to {}. Give a tree whose merges are in order of height, "
                    "as hdbscan saves it.",
                    height(merge - 1), height(merge)),
        {"tree", merge});
  }
  weight_ = weight_of(device, *this);
}

void Linkage::set(Index merge, Index left, Index right, double height, std::int32_t size) {
  merges_[merge] = {height, static_cast<std::int32_t>(left), static_cast<std::int32_t>(right)};
  sizes_[merge] = size;
}

void Linkage::write(const Device& device, std::span<double> matrix) const {
  for_all(device, merges(), [&](Index merge) {
    const std::array<double, kColumns> cells{static_cast<double>(left(merge)),
                                             static_cast<double>(right(merge)), height(merge),
                                             static_cast<double>(size(merge))};
    std::ranges::copy(cells, &matrix[kColumns * merge]);
  });
}

}  // namespace trivet::hdbscan
