#include "plugins/lib/linalg/sparse/components.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {

Components::Components(Index rows) : starts_{0, rows}, rows_(rows) {
  std::iota(rows_.begin(), rows_.end(), 0);
  places_ = rows_;
}

Components::Components(std::span<const std::int32_t> labels, Index count)
    : starts_(count + 1), rows_(labels.size()), places_(labels.size()) {
  for (const std::int32_t label : labels) ++starts_[label + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<Index> next = starts_;
  for (std::int32_t row = 0; row < std::ssize(labels); ++row) {
    places_[row] = static_cast<std::int32_t>(next[labels[row]]++);
    rows_[places_[row]] = row;
  }
}

SparseRows Components::extract(const Csr& matrix, Index component) const {
  const auto rows = rows_of(component);
  Index entries = 0;
  for (const std::int32_t row : rows) entries += std::ssize(matrix.columns_of(row));
  SparseRows part;
  part.reserve(std::ssize(rows), entries);
  for (const std::int32_t row : rows) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const Index column = matrix.columns[at];
      if (holds(component, column)) part.add(places_[column] - starts_[component], matrix.values[at]);
    }
    part.end_row();
  }
  return part;
}

// Each row first hangs on the first lower row that it is coupled to. In most meshes that leaves a single
// tree.
Components connected_components(const Device& device, const Csr& matrix, const std::optional<Csr>& other,
                                double ignored) {
  kernels::DisjointSets sets(matrix.rows);
  std::atomic<Index> roots = 0;
  device.for_ranges(matrix.rows, kRowGrain, [&](Range rows, int /*worker*/) {
    for (auto row = static_cast<std::int32_t>(rows.begin); row < rows.end; ++row) {
      Index at = matrix.offsets[row];
      const Index end = matrix.offsets[row + 1];
      while (at < end && std::abs(matrix.values[at]) <= ignored) ++at;
      if (at < end && matrix.columns[at] < row) {
        sets.attach(row, matrix.columns[at]);
      } else {
        ++roots;
      }
    }
  });
  Index count = roots;
  const auto join_coupled = [&](const Csr& coupling) {
    for (std::int32_t row = 0; row < coupling.rows && count > 1; ++row) {
      for (Index at = coupling.offsets[row]; at < coupling.offsets[row + 1] && coupling.columns[at] < row;
           ++at) {
        if (std::abs(coupling.values[at]) > ignored && sets.join_by_index(row, coupling.columns[at])) --count;
      }
    }
  };
  join_coupled(matrix);
  if (other) join_coupled(*other);
  if (count == 1) return Components(matrix.rows);
  RawVector<std::int32_t> labels(matrix.rows);
  sets.label<std::int32_t>(labels);
  return {labels, count};
}

}  // namespace trivet::linalg
