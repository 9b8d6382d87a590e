#include "plugins/lib/linalg/factor/substitution.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "plugins/lib/linalg/dense/flush_to_zero.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {

template <class T>
Substitution<T>::Substitution(const Device& device, const SupernodalLayout& layout,
                              const RowDistribution& rows)
    : device_(device),
      layout_(layout),
      places_(rows.own_rows()),
      redirected_(layout.rows),
      first_private_(layout.panels.size()),
      work_rows_(std::ssize(layout.order)) {
  for (Index row = 0; row < std::ssize(places_); ++row) places_[row] = layout.place[rows.row(row)];
  for (const std::vector<Segment>& stage : layout.stages) {
    for (const Segment& segment : stage) {
      first_private_[segment.back()] = work_rows_;
      work_rows_ += layout.panels[segment.back()].below();
    }
    device.for_each(std::ssize(stage), [&](Index index, int /*worker*/) { redirect(stage[index]); });
  }
}

// The rows that a segment reaches beyond itself are those below its last panel.
template <class T>
void Substitution<T>::redirect(const Segment& segment) {
  const Panel& last = layout_.panels[segment.back()];
  const auto outside = layout_.rows_of(last).subspan(last.width);
  for (const std::int32_t p : segment) {
    const Panel& panel = layout_.panels[p];
    auto found = outside.end();
    for (Index at = panel.rows_at + panel.height - 1; layout_.rows[at] >= last.first + last.width; --at) {
      while (*--found != layout_.rows[at]) {
      }
      redirected_[at] = static_cast<std::int32_t>(first_private_[segment.back()] + (found - outside.begin()));
    }
  }
}

template <class T>
void Substitution<T>::use(std::span<const FactorPanel<T>> panels, std::span<const double> scales) {
  panels_ = panels;
  // Keeps the solves far from the ends of float's range.
  const double largest = *std::ranges::max_element(scales);
  gain_ = largest * largest;
  scales_.resize(places_.size());
  for (Index row = 0; row < std::ssize(places_); ++row)
    scales_[row] = scales[layout_.order[places_[row]]] / largest;
}

template <class T>
void Substitution<T>::solve(Block in, Block out, Range columns) {
  const Index width = columns.size();
  // A row is a power of two or whole cache lines, so that no vector straddles two rows.
  step_ =
      width <= 16 ? std::max<Index>(std::bit_ceil(static_cast<unsigned>(width)), 4) : (width + 15) / 16 * 16;
  constexpr Index kLanes = 32 / sizeof(T);
  columns_ = std::min(step_, (width + kLanes - 1) / kLanes * kLanes);
  work_.resize(work_rows_ * step_ + kReadAhead);
  std::fill(work_.begin() + std::ssize(layout_.order) * step_, work_.end(), T{0});
  for (const Level& level : layout_.shared_levels) {
    for (const std::int32_t p : level) std::ranges::fill(solved_rows(p), T{0});
  }
  for_each_row(device_, {0, std::ssize(places_)}, [&](Index row) {
    T* cells = work_row(places_[row]);
    const double* from = in.data + row * in.columns + columns.begin;
    for (Index j = 0; j < width; ++j) cells[j] = static_cast<T>(scales_[row] * from[j]);
    std::fill(cells + width, cells + step_, T{0});
  });
  for (const std::vector<Segment>& stage : layout_.stages) {
    device_.for_each(std::ssize(stage), [&](Index index, int /*worker*/) { forward(stage[index]); });
    for (const Segment& segment : stage) add_private_rows(segment);
  }
  solve_shared_panels();
  for (auto stage = layout_.stages.rbegin(); stage != layout_.stages.rend(); ++stage) {
    device_.for_each(std::ssize(*stage), [&](Index index, int /*worker*/) { backward((*stage)[index]); });
  }
  for_each_row(device_, {0, std::ssize(places_)}, [&](Index row) {
    const T* cells = work_row(places_[row]);
    double* to = out.data + row * out.columns + columns.begin;
    for (Index j = 0; j < width; ++j) to[j] = gain_ * scales_[row] * cells[j];
  });
}

// In a shared row, the ranks' cells add up to the vector until its panel is solved.
template <class T>
void Substitution<T>::solve_shared_panels() {
  for (const Level& level : layout_.shared_levels) {
    through_buffer(level, [&](std::span<T> cells) { layout_.ranks.sum(cells); });
    forward(held_panels(level));
  }
  for (auto level = layout_.shared_levels.rbegin(); level != layout_.shared_levels.rend(); ++level) {
    backward(held_panels(*level));
    std::vector<Index> counts(layout_.ranks.ranks());
    for (const std::int32_t p : *level) counts[layout_.panels[p].owner] += std::ssize(solved_rows(p));
    through_buffer(*level, [&](std::span<T> cells) { layout_.ranks.complete_parts(cells, counts); });
  }
}

// The rows of the vectors that are the panel's columns.
template <class T>
RowSet<T> Substitution<T>::own_rows(std::int32_t panel) {
  const std::int32_t* columns = panels_[panel].columns;
  return {work_row(columns != nullptr ? 0 : layout_.panels[panel].first), step_, columns};
}

// The same of a shared panel, to which no pivot is delayed.
template <class T>
std::span<T> Substitution<T>::solved_rows(std::int32_t panel) {
  return {work_row(layout_.panels[panel].first),
          static_cast<std::size_t>(layout_.panels[panel].width * step_)};
}

template <class T>
Segment Substitution<T>::held_panels(Level level) const {
  std::erase_if(level, [&](std::int32_t p) { return !layout_.holds(layout_.panels[p]); });
  return level;
}

// Lets `exchange` change a level's rows of the vectors, panel after panel.
template <class T>
template <class Exchange>
void Substitution<T>::through_buffer(const Level& level, const Exchange& exchange) {
  std::vector<T> cells;
  for (const std::int32_t p : level) cells.insert(cells.end(), solved_rows(p).begin(), solved_rows(p).end());
  exchange(cells);
  auto next = cells.begin();
  for (const std::int32_t p : level) {
    next = std::ranges::copy_n(next, std::ssize(solved_rows(p)), solved_rows(p).begin()).in;
  }
}

// A panel's rows of the vectors become `inverse` times themselves.
template <class T>
inline void Substitution<T>::solve_diagonal(const RowSet<T>& rows, Index width, Strided<T> inverse,
                                            Index prefetch, RawVector<T>& room) const {
  if (width == 1) {  // as most leaves of a scalar problem are
    std::transform(rows.data, rows.data + columns_, rows.data,
                   [scale = *inverse.data](T cell) { return scale * cell; });
    return;
  }
  if (std::ssize(room) < width * step_ + kReadAhead)
    room.resize(std::max<Index>(width, kPanelWidth) * step_ + kReadAhead);
  if (rows.rows == nullptr) {
    std::copy_n(rows.data, width * step_, room.data());
  } else {
    for (Index i = 0; i < width; ++i) std::copy_n(rows.row(i), step_, &room[i * step_]);
  }
  multiply(Product<T>{width, columns_, width, inverse, {room.data(), step_}, rows, Store::kAssign, prefetch});
}

template <class T>
void Substitution<T>::apply_signs(const FactorPanel<T>& panel, const RowSet<T>& rows) const {
  for (Index i = panel.positive; i < panel.pivots; ++i) {
    std::transform(rows.row(i), rows.row(i) + columns_, rows.row(i), std::negate());
  }
}

// Leaves y = W'b in the panel's rows, and takes L S y from those below.
template <class T>
void Substitution<T>::forward(const Segment& segment) {
  [[maybe_unused]] const FlushToZero flush;
  RawVector<T> room;
  for (const std::int32_t p : segment) {
    const Panel& shape = layout_.panels[p];
    const FactorPanel<T>& panel = panels_[p];
    const RowSet<T> rows = own_rows(p);
    const bool indefinite = panel.positive < panel.pivots;
    solve_diagonal(rows, panel.width, {panel.cells, 1, panel.width}, kPrefetchCells, room);
    if (indefinite) apply_signs(panel, rows);
    multiply(Product<T>{shape.below(),
                        columns_,
                        panel.pivots,
                        {panel.below(0), panel.width},
                        {rows.data, step_, rows.rows},
                        {work_.data(), step_, redirected_.data() + shape.rows_at + shape.width},
                        Store::kSubtract,
                        kPrefetchCells});
    if (indefinite) apply_signs(panel, rows);
  }
}

template <class T>
void Substitution<T>::add_private_rows(const Segment& segment) {
  const Panel& last = layout_.panels[segment.back()];
  const T* terms = work_row(first_private_[segment.back()]);
  for (const std::int32_t row : layout_.rows_of(last).subspan(last.width)) {
    std::transform(terms, terms + step_, work_row(row), work_row(row), std::plus());
    terms += step_;
  }
}

// x = W S (y - L'x). The rows of delayed pivots have been solved above.
template <class T>
void Substitution<T>::backward(const Segment& segment) {
  // The product walks down a panel once for every few columns, so it takes rows that fit the first cache.
  // Batches come last first, as panels do, so the factor is one descending stream.
  constexpr Index kCachedCells = 3072;
  constexpr Index kBackwardPrefetch = kCachedCells + kPrefetchCells / 2;
  [[maybe_unused]] const FlushToZero flush;
  RawVector<T> room;
  for (auto p = segment.rbegin(); p != segment.rend(); ++p) {
    const Panel& shape = layout_.panels[*p];
    const FactorPanel<T>& panel = panels_[*p];
    const RowSet<T> rows = own_rows(*p);
    const Index batch = kCachedCells / std::min(panel.width, kPanelWidth);
    for (Index end = shape.below(); end > 0; end -= batch) {
      const Index first = std::max<Index>(end - batch, 0);
      multiply(Product<T>{panel.pivots,
                          columns_,
                          end - first,
                          {panel.below(first), 1, panel.width},
                          {work_.data(), step_, &layout_.rows[shape.rows_at + shape.width + first]},
                          rows,
                          Store::kSubtract,
                          -kBackwardPrefetch});
    }
    if (panel.positive < panel.pivots) apply_signs(panel, rows);
    solve_diagonal(rows, panel.width, {panel.cells, panel.width}, -kBackwardPrefetch, room);
  }
}

template class Substitution<float>;
template class Substitution<double>;

}  // namespace trivet::linalg
