// Solves with a supernodal factor, by forward and backward substitution on a block of vectors:
//
//   out = D L^-T S L^-1 D in, where L S L' = D A D and D scales the rows
#pragma once

#include "plugins/lib/linalg/dense/block.hpp"
#include "plugins/lib/linalg/factor/assembly.hpp"

namespace trivet::linalg {

template <class T>
class Substitution {
 public:
  // The layout outlives this. The vectors are distributed as `rows`.
  Substitution(const Device& device, const SupernodalLayout& layout, const RowDistribution& rows);

  // The panels outlive the solves. `scales` are those of all rows.
  void use(std::span<const FactorPanel<T>> panels, std::span<const double> scales);
  // For some columns. The two are the same block, or do not overlap.
  void solve(Block in, Block out, Range columns);

 private:
  using Level = std::vector<std::int32_t>;

  void redirect(const Segment& segment);
  T* work_row(Index row) { return &work_[row * step_]; }
  RowSet<T> own_rows(std::int32_t panel);
  std::span<T> solved_rows(std::int32_t panel);
  [[nodiscard]] Segment held_panels(Level level) const;
  template <class Exchange>
  void through_buffer(const Level& level, const Exchange& exchange);
  void solve_shared_panels();
  void solve_diagonal(const RowSet<T>& rows, Index width, Strided<T> inverse, Index prefetch,
                      RawVector<T>& room) const;
  void apply_signs(const FactorPanel<T>& panel, const RowSet<T>& rows) const;
  void forward(const Segment& segment);
  void add_private_rows(const Segment& segment);
  void backward(const Segment& segment);

  Device device_;
  const SupernodalLayout& layout_;
  std::span<const FactorPanel<T>> panels_;
  RawVector<std::int32_t> places_;  // in the layout, of this rank's rows
  RawVector<double> scales_;        // of the same
  double gain_ = 1;

  // In the forward solve, segments that run side by side subtract from the same later rows. So each gets rows
  // of its own for those, past the end of the vectors, which are added up between the stages.
  std::vector<std::int32_t> redirected_;  // SupernodalLayout::rows
  std::vector<Index> first_private_;      // for a segment's last panel, the segment's first private row
  Index work_rows_;                       // those of the vectors, and the private ones

  Index step_ = 0;     // between the rows of the vectors
  Index columns_ = 0;  // that are worked on
  RawVector<T> work_;
};

extern template class Substitution<float>;
extern template class Substitution<double>;

}  // namespace trivet::linalg
