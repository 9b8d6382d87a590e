#include "plugins/lib/linalg/sparse/components.hpp"

#include <atomic>
#include <numeric>

#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {
namespace {

// A union-find forest in which every parent is a lower row, so that each root is its tree's first row.
class Forest {
 public:
  // Hangs each row on the first lower row that it is coupled to. In most meshes that leaves a single tree.
  Forest(const Device& device, const Csr& matrix) : parents_(matrix.rows) {
    std::atomic<Index> roots = 0;
    device.for_ranges(matrix.rows, kRowGrain, [&](Range rows, int /*worker*/) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        Index at = matrix.offsets[row];
        const Index end = matrix.offsets[row + 1];
        while (at < end && matrix.values[at] == 0) ++at;
        parents_[row] = static_cast<std::int32_t>(at < end ? std::min<Index>(matrix.columns[at], row) : row);
        if (parents_[row] == row) ++roots;
      }
    });
    trees_ = roots;
  }

  void join_coupled(const Csr& matrix) {
    for (std::int32_t row = 0; row < matrix.rows && trees_ > 1; ++row) {
      std::int32_t own = root(row);
      for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1] && matrix.columns[at] < row; ++at) {
        const std::int32_t other = root(matrix.columns[at]);
        if (other == own || matrix.values[at] == 0) continue;
        parents_[std::max(own, other)] = std::min(own, other);
        own = std::min(own, other);
        --trees_;
      }
    }
  }

  [[nodiscard]] Index trees() const { return trees_; }

  // Each row's tree, counted by first appearance.
  RawVector<std::int32_t> labels() && {
    std::int32_t count = 0;
    for (std::int32_t row = 0; row < std::ssize(parents_); ++row) {
      parents_[row] = parents_[row] == row ? count++ : parents_[parents_[row]];
    }
    return std::move(parents_);
  }

 private:
  std::int32_t root(std::int32_t row) {
    while (parents_[row] != parents_[parents_[row]]) row = parents_[row] = parents_[parents_[row]];
    return parents_[row];
  }

  RawVector<std::int32_t> parents_;
  Index trees_ = 0;
};

}  // namespace

Components::Components(const Device& device, const Csr& matrix, const std::optional<Csr>& mass)
    : rows_(matrix.rows), places_(matrix.rows) {
  Forest forest(device, matrix);
  forest.join_coupled(matrix);
  if (mass) forest.join_coupled(*mass);
  if (forest.trees() == 1) {
    starts_ = {0, matrix.rows};
    std::iota(rows_.begin(), rows_.end(), 0);
    std::iota(places_.begin(), places_.end(), 0);
    return;
  }
  starts_.resize(forest.trees() + 1);
  const RawVector<std::int32_t> labels = std::move(forest).labels();
  for (const std::int32_t label : labels) ++starts_[label + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<Index> next = starts_;
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    places_[row] = static_cast<std::int32_t>(next[labels[row]]++);
    rows_[places_[row]] = row;
  }
}

SparseRows Components::extract(const Csr& matrix, Index component) const {
  const auto rows = rows_of(component);
  Index entries = 0;
  for (const std::int32_t row : rows) entries += std::ssize(matrix.columns_of(row));
  SparseRows part;
  part.offsets.reserve(rows.size() + 1);
  part.columns.reserve(entries);
  part.values.reserve(entries);
  for (const std::int32_t row : rows) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const Index column = places_[matrix.columns[at]] - starts_[component];
      if (column >= 0 && column < std::ssize(rows)) part.add(column, matrix.values[at]);
    }
    part.end_row();
  }
  return part;
}

}  // namespace trivet::linalg
