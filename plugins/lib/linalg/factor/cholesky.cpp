#include "plugins/lib/linalg/factor/cholesky.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "plugins/lib/linalg/dense/flush_to_zero.hpp"
#include "plugins/lib/linalg/dense/product.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"
#include "plugins/lib/linalg/factor/numeric.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {
namespace {

// In the forward solve, segments that run side by side subtract from the same later rows. So each gets rows
// of its own for those, past the end of the vectors, which are added up between the stages.
struct PrivateRows {
  PrivateRows(const Device& device, const SupernodalLayout& layout)
      : rows(layout.rows), firsts(layout.panels.size()), total(std::ssize(layout.order)) {
    for (const std::vector<Segment>& stage : layout.stages) {
      for (const Segment& segment : stage) {
        firsts[segment.back()] = total;
        total += layout.panels[segment.back()].below();
      }
      device.for_each(std::ssize(stage),
                      [&](Index index, int /*worker*/) { redirect(layout, stage[index]); });
    }
  }

  // The rows that a segment reaches beyond itself are those below its last panel.
  void redirect(const SupernodalLayout& layout, const Segment& segment) {
    const Panel& last = layout.panels[segment.back()];
    const auto outside = layout.rows_of(last).subspan(last.width);
    for (const std::int32_t p : segment) {
      const Panel& panel = layout.panels[p];
      auto found = outside.end();
      for (Index at = panel.rows_at + panel.height - 1; layout.rows[at] >= last.first + last.width; --at) {
        while (*--found != layout.rows[at]) {
        }
        rows[at] = static_cast<std::int32_t>(firsts[segment.back()] + (found - outside.begin()));
      }
    }
  }

  std::vector<std::int32_t> rows;  // SupernodalLayout::rows, redirected
  std::vector<Index> firsts;       // for a segment's last panel, the segment's first private row
  Index total;                     // rows of the vectors, and private ones
};

template <class T>
class Cholesky : public Factor {
 public:
  // `scales` are those of all rows.
  Cholesky(const Device& device, const RowDistribution& rows, SupernodalLayout layout,
           const RawVector<double>& scales, FactorCells<T> factor)
      : device_(device),
        layout_(std::move(layout)),
        private_(device_, layout_),
        scales_(rows.own_part(scales.data())),
        factor_(std::move(factor)) {
    // Keeps the solves far from the ends of float's range.
    const double largest = std::ranges::max(scales);
    for (double& scale : scales_) scale /= largest;
    gain_ = largest * largest;
    places_.resize(scales_.size());
    for (Index row = 0; row < std::ssize(places_); ++row) places_[row] = layout_.place[rows.row(row)];
  }

  [[nodiscard]] double largest_shift() const override { return factor_.largest_shift; }

  // The matrix has the inertia of its positive pivots and of the roots' Schur complements together
  // (Haynsworth). A zero mode's rounding adds up over all rows on its way to a root.
  [[nodiscard]] std::optional<Inertia> inertia(const Call& call) const override {
    if (std::is_same_v<T, float> || factor_.shifted_whole) return std::nullopt;
    const auto rows = static_cast<double>(layout_.place.size());
    const double noise = 16 * std::numeric_limits<double>::epsilon() * rows;
    bool doubtful = false;
    for (const Panel& panel : layout_.panels) {
      for (Index j = 0; layout_.holds(panel) && panel.parent >= 0 && j < panel.width; ++j) {
        const double inverse_root = factor_.cells[panel.cells_at + j * panel.width + j];
        doubtful = doubtful || inverse_root * inverse_root * noise >= 1;
      }
    }
    if (on_any_rank(layout_.ranks, doubtful)) return std::nullopt;
    double negative = 0;
    double zero = 0;
    for (const DenseMatrix& root : factor_.roots) {
      for (const double value : lowest_pairs(call, root.cells.data(), root.rows, 0).values) {
        if (value <= noise) ++(value < -noise ? negative : zero);
      }
    }
    negative = sum_over(layout_.ranks, negative);
    zero = sum_over(layout_.ranks, zero);
    return Inertia{static_cast<Index>(negative), static_cast<Index>(zero),
                   static_cast<Index>(rows - negative - zero)};
  }

  // out = S L^-T L^-1 S in. In a shared row, the ranks' cells add up to the vector until its panel is solved.
  void solve(Block in, Block out) override {
    // A row is a power of two or whole cache lines, so that no vector straddles two rows.
    step_ = in.columns <= 16 ? std::max<Index>(std::bit_ceil(static_cast<unsigned>(in.columns)), 4)
                             : (in.columns + 15) / 16 * 16;
    work_.resize(private_.total * step_ + kReadAhead);
    std::fill(work_.begin() + std::ssize(layout_.order) * step_, work_.end(), T{0});
    for (const Level& level : layout_.shared_levels) {
      for (const std::int32_t p : level) std::ranges::fill(solved_rows(p), T{0});
    }
    for_rows([&](Index row, T* cells) {
      for (Index j = 0; j < in.columns; ++j)
        cells[j] = static_cast<T>(scales_[row] * in.data[row * in.columns + j]);
      std::fill(cells + in.columns, cells + step_, T{0});
    });
    for (const std::vector<Segment>& stage : layout_.stages) {
      device_.for_each(std::ssize(stage), [&](Index index, int /*worker*/) { forward(stage[index]); });
      for (const Segment& segment : stage) add_private_rows(segment);
    }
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
    for (auto stage = layout_.stages.rbegin(); stage != layout_.stages.rend(); ++stage) {
      device_.for_each(std::ssize(*stage), [&](Index index, int /*worker*/) { backward((*stage)[index]); });
    }
    for_rows([&](Index row, const T* cells) {
      for (Index j = 0; j < out.columns; ++j)
        out.data[row * out.columns + j] = gain_ * scales_[row] * cells[j];
    });
  }

 private:
  using Level = std::vector<std::int32_t>;

  // The rows of the vectors that are the panel's columns.
  std::span<T> solved_rows(std::int32_t p) {
    return {work_row(layout_.panels[p].first), static_cast<std::size_t>(layout_.panels[p].width * step_)};
  }

  [[nodiscard]] Segment held_panels(Level level) const {
    std::erase_if(level, [&](std::int32_t p) { return !layout_.holds(layout_.panels[p]); });
    return level;
  }

  // Lets `exchange` change a level's rows of the vectors, panel after panel.
  template <class Exchange>
  void through_buffer(const Level& level, const Exchange& exchange) {
    std::vector<T> cells;
    for (const std::int32_t p : level)
      cells.insert(cells.end(), solved_rows(p).begin(), solved_rows(p).end());
    exchange(cells);
    auto next = cells.begin();
    for (const std::int32_t p : level) {
      next = std::ranges::copy_n(next, std::ssize(solved_rows(p)), solved_rows(p).begin()).in;
    }
  }

  template <class Body>
  void for_rows(const Body& body) {
    for_each_row(device_, {0, std::ssize(scales_)}, [&](Index row) { body(row, work_row(places_[row])); });
  }

  T* work_row(Index row) { return &work_[row * step_]; }

  // The panel's rows of the vectors become `inverse` times themselves.
  void solve_diagonal(const Panel& panel, Strided<T> inverse, Index prefetch, RawVector<T>& room) {
    room.resize(kPanelWidth * step_ + kReadAhead);
    std::copy_n(work_row(panel.first), panel.width * step_, room.data());
    multiply(Product<T>{panel.width,
                        step_,
                        panel.width,
                        inverse,
                        {room.data(), step_},
                        {work_row(panel.first), step_},
                        Store::kAssign,
                        prefetch});
  }

  void forward(const Segment& segment) {
    [[maybe_unused]] const FlushToZero flush;
    RawVector<T> room;
    for (const std::int32_t p : segment) {
      const Panel& panel = layout_.panels[p];
      const T* cells = &factor_.cells[panel.cells_at];
      const Index width = panel.width;
      solve_diagonal(panel, {cells, 1, width}, kPrefetchCells, room);
      multiply(Product<T>{panel.below(),
                          step_,
                          width,
                          {cells + width * width, width},
                          {work_row(panel.first), step_},
                          {work_.data(), step_, private_.rows.data() + panel.rows_at + width},
                          Store::kSubtract,
                          kPrefetchCells});
    }
  }

  void add_private_rows(const Segment& segment) {
    const Panel& last = layout_.panels[segment.back()];
    const T* terms = work_row(private_.firsts[segment.back()]);
    for (const std::int32_t row : layout_.rows_of(last).subspan(last.width)) {
      std::transform(terms, terms + step_, work_row(row), work_row(row), std::plus());
      terms += step_;
    }
  }

  void backward(const Segment& segment) {
    // The product walks down a panel once for every few columns, so it takes rows that fit the first cache.
    // Batches come last first, as panels do, so the factor is one descending stream.
    constexpr Index kCachedCells = 3072;
    constexpr Index kBackwardPrefetch = kCachedCells + kPrefetchCells / 2;
    [[maybe_unused]] const FlushToZero flush;
    RawVector<T> room;
    for (auto p = segment.rbegin(); p != segment.rend(); ++p) {
      const Panel& panel = layout_.panels[*p];
      const T* cells = &factor_.cells[panel.cells_at];
      const Index width = panel.width;
      const Index batch = kCachedCells / width;
      for (Index end = panel.height; end > width; end -= batch) {
        const Index first = std::max(end - batch, width);
        multiply(Product<T>{width,
                            step_,
                            end - first,
                            {cells + first * width, 1, width},
                            {work_.data(), step_, &layout_.rows[panel.rows_at + first]},
                            {work_row(panel.first), step_},
                            Store::kSubtract,
                            -kBackwardPrefetch});
      }
      solve_diagonal(panel, {cells, width}, -kBackwardPrefetch, room);
    }
  }

  Device device_;
  SupernodalLayout layout_;
  PrivateRows private_;
  RawVector<double> scales_;        // of this rank's rows, as is the next
  RawVector<std::int32_t> places_;  // in the layout
  double gain_ = 1;
  FactorCells<T> factor_;
  Index step_ = 0;
  RawVector<T> work_;
};

template <class T>
std::unique_ptr<Factor> factor_in(const Call& call, const Csr& matrix, const SymbolicFactor& plan,
                                  double damping) {
  SupernodalLayout layout = supernodal_layout(plan, call.device().workers());
  RawVector<double> scales = diagonal(call.device(), matrix);
  for (double& scale : scales) scale = 1 / std::sqrt(scale);
  FactorCells<T> cells = factorise<T>(call, matrix, scales, layout, damping);
  return std::make_unique<Cholesky<T>>(call.device(), *plan.rows, std::move(layout), scales,
                                       std::move(cells));
}

}  // namespace

std::unique_ptr<Factor> cholesky(const Call& call, const Csr& matrix, const SymbolicFactor& plan,
                                 Precision precision, double damping) {
  return (precision == Precision::kSingle ? factor_in<float> : factor_in<double>)(call, matrix, plan,
                                                                                  damping);
}

}  // namespace trivet::linalg
