// Rows of any kind between which there are distances.
#pragma once

#include "trivet/error.hpp"

namespace trivet::kernels {

// Dense rows are Points. Another kind of row derives its own class, and brings its own SearchEngine.
class RowSet {
 public:
  virtual ~RowSet() = default;

  [[nodiscard]] virtual Index rows() const = 0;
};

}  // namespace trivet::kernels
