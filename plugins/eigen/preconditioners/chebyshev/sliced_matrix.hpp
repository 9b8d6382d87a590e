// The compact copy of G that Chebyshev's recurrence streams through: 4 or 8 bytes an entry, where A has 12.
#pragma once

#include <optional>

#include "plugins/eigen/preconditioners/chebyshev/step_kernels.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"

namespace trivet::eigen {

struct SlicedMatrix {
  RawVector<Index> starts;
  RawVector<std::uint32_t> words;
  RawVector<float> values;
  bool coded = false;
  RawVector<float> diagonal;

  [[nodiscard]] Index slices() const { return std::ssize(starts) - 1; }
  [[nodiscard]] SlicedView view() const {
    return {starts.data(), words.data(), values.data(), coded, diagonal.data()};
  }
};

// `own` has this rank's rows of A, with columns below `columns`. Nothing if it would exceed `most_bytes`.
std::optional<SlicedMatrix> sliced_matrix(const Device& device, const RowScaledMatrix& scaled,
                                          const RowDistribution& rows, const Csr& own, Index columns,
                                          double most_bytes);

}  // namespace trivet::eigen
