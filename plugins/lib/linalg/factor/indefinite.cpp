#include "plugins/lib/linalg/factor/indefinite.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "plugins/lib/linalg/dense/flush_to_zero.hpp"
#include "plugins/lib/linalg/dense/indefinite_block.hpp"
#include "plugins/lib/linalg/factor/equilibration.hpp"

namespace trivet::linalg {
namespace {

// The backward error is a few roundings of |L| |L'|, so a pivot passes if its column of L is small. Those of
// a definite matrix are at most 1, and always pass. Where delays would swamp a panel, as at the hub of a star
// whose leaves have tiny diagonals, the test is loosened.
struct Threshold {
  double largest_cell;
  Index widest_panel;
};
constexpr Threshold kThresholds[] = {{0x1p5, 512}, {0x1p10, 512}, {0x1p15, 768}};
// At the last, a panel may be wider by the multipliers, up to this many.
constexpr Index kMostWaitingMultipliers = 4096;
// Where the cells have grown, it passes too if those of the matrix's column are at most so many times the
// pivot.
constexpr double kLargestMultiplier = 4;
// Beside the rows that are already delayed it must pass that test, with this bound, since those enter W.
constexpr double kLargestMultiplierInBlock = 100;

// Where the room of the panels from a cell of the layout on begins: a sixteenth more takes most delayed
// pivots.
Index with_slack(Index cells) { return cells + cells / 16 / kPanelAlignment * kPanelAlignment; }

// What only a panel with delayed pivots needs.
struct Delays {
  std::vector<std::int32_t> columns;  // with those that the children have delayed
  DenseMatrix complement;             // of the pivots that it delays itself
  RawVector<double> cells;            // if they did not fit their place
};

// A panel while it is worked on. Its assembled cells are kept until all its pivots have passed.
struct Front {
  std::int32_t panel = 0;
  RawVector<double> cells;
  std::vector<std::uint8_t> barred;  // the rows that have failed as pivots
  IndefiniteBlock block;

  // Bars the pivots that `largest`, the greatest magnitude in each column of L, fails. False if there is
  // none.
  bool bar_failures(std::span<const double> largest, double largest_cell) {
    bool any = false;
    for (std::size_t j = 0; j < block.pivots().size(); ++j) {
      const IndefiniteBlock::Pivot& pivot = block.pivots()[j];
      const double root = std::sqrt(std::abs(pivot.value));
      if (largest[j] <= std::max(largest_cell, kLargestMultiplier * root) &&
          pivot.beside <= kLargestMultiplierInBlock * root) {
        continue;
      }
      barred[pivot.row] = barred[pivot.partner] = 1;
      any = true;
    }
    return any;
  }
};

}  // namespace

class IndefiniteFactor::Elimination {
 public:
  Elimination(const Call& call, const SupernodalLayout& layout)
      : call_(call),
        device_(call.device()),
        layout_(layout),
        cells_(with_slack(layout.cells) + kReadAhead),
        panels_(layout.panels.size()),
        delays_(layout.panels.size()),
        last_child_(layout.panels.size(), -1),
        sibling_(layout.panels.size(), -1),
        rooms_(device_.workers(), Room{Assembler<double>(layout)}) {
    for (std::int32_t p = 0; p < std::ssize(layout.panels); ++p) {
      if (layout.panels[p].parent >= 0) sibling_[p] = std::exchange(last_child_[layout.panels[p].parent], p);
    }
  }

  [[nodiscard]] std::span<const FactorPanel<double>> panels() const { return panels_; }

  std::optional<Inertia> attempt(std::span<const ScaledMatrix> terms, std::span<const double> scales,
                                 const Threshold& threshold, double spare_bytes) {
    spare_bytes_ = spare_bytes;
    terms_ = terms;
    scales_ = scales;
    threshold_ = threshold;
    spent_bytes_ = 0;
    failed_ = false;
    std::ranges::fill(delays_, nullptr);
    for (Room& room : rooms_) room.inertia = {};

    const std::vector<Segment>& subtrees = layout_.stages.front();
    device_.for_each(std::ssize(subtrees),
                     [&](Index index, int worker) { factor_subtree(subtrees[index], rooms_[worker]); });
    for (const std::vector<std::int32_t>& level : top_levels(layout_)) factor_level(level);
    if (failed_) return std::nullopt;

    Inertia sum{.coarseness = std::pow(threshold.largest_cell / kThresholds[0].largest_cell, 2)};
    for (const Room& room : rooms_) {
      sum.negative += room.inertia.negative;
      sum.perturbed += room.inertia.perturbed;
      sum.least_pivot = std::min(sum.least_pivot, room.inertia.least_pivot);
    }
    return sum;
  }

 private:
  using Piece = PanelRows<double>;
  struct Room {
    Assembler<double> assembler;
    Front front;
    std::vector<double> largest;
    Inertia inertia;
  };

  void factor_subtree(const Segment& subtree, Room& room) {
    [[maybe_unused]] const FlushToZero flush;
    Range place = place_of(subtree.front(), subtree.back());
    Front& front = room.front;
    for (const std::int32_t p : subtree) {
      if (!open(front, p, place)) return;
      assemble(whole(front), room.assembler);
      do {
        reduce_diagonal(front);
        transform_below(whole(front), room.largest);
      } while (front.bar_failures(room.largest, threshold_.largest_cell));
      close(front, room.inertia);
    }
  }

  // The same for independent panels, whose rows the workers share.
  void factor_level(const std::vector<std::int32_t>& level) {
    if (top_fronts_.size() < level.size()) top_fronts_.resize(level.size());
    std::vector<Piece> pieces;
    std::vector<Front*> fronts;  // of each piece
    for (std::size_t i = 0; i < level.size(); ++i) {
      Range place = place_of(level[i], level[i]);
      if (!open(top_fronts_[i], level[i], place)) return;
      add_pieces(whole(top_fronts_[i]), std::ssize(level), device_.workers(), pieces);
      fronts.resize(pieces.size(), &top_fronts_[i]);
    }
    std::vector<Index> open_pieces(pieces.size());
    std::iota(open_pieces.begin(), open_pieces.end(), 0);
    const auto for_open_pieces = [&](const auto& body) {
      device_.for_each(std::ssize(open_pieces), [&](Index index, int worker) {
        [[maybe_unused]] const FlushToZero flush;
        body(open_pieces[index], rooms_[worker]);
      });
    };
    std::vector<std::vector<double>> largest(pieces.size());
    for (bool assembled = false; !open_pieces.empty(); assembled = true) {
      for_open_pieces([&](Index i, Room& room) {
        if (!assembled) assemble(pieces[i], room.assembler);
        if (pieces[i].rows.begin == 0) reduce_diagonal(*fronts[i]);
      });
      for_open_pieces([&](Index i, Room& /*room*/) { transform_below(pieces[i], largest[i]); });
      std::vector<const Front*> failing;
      for (const Index i : open_pieces) {
        if (fronts[i]->bar_failures(largest[i], threshold_.largest_cell)) failing.push_back(fronts[i]);
      }
      std::erase_if(open_pieces, [&](Index i) { return std::ranges::count(failing, fronts[i]) == 0; });
    }
    for (std::size_t i = 0; i < level.size(); ++i) close(top_fronts_[i], rooms_.front().inertia);
  }

  // Of a run of panels, in `cells_`.
  [[nodiscard]] Range place_of(std::int32_t first, std::int32_t last) const {
    const Index end =
        last + 1 < std::ssize(layout_.panels) ? layout_.panels[last + 1].cells_at : layout_.cells;
    return {with_slack(layout_.panels[first].cells_at), with_slack(end)};
  }

  Delays& delays_of(std::int32_t p) {
    if (!delays_[p]) delays_[p] = std::make_unique<Delays>();
    return *delays_[p];
  }

  Piece whole(Front& front) const {
    return {
        front.panel, {0, layout_.panels[front.panel].height}, front.cells.data(), panels_[front.panel].width};
  }

  // The layout's columns, and then those that the children have delayed.
  void list_columns(std::int32_t p) {
    const Panel& shape = layout_.panels[p];
    FactorPanel<double>& panel = panels_[p] = {.width = shape.width};
    for (std::int32_t c = last_child_[p]; c >= 0; c = sibling_[c]) {
      const FactorPanel<double>& child = panels_[c];
      if (child.pivots == child.width) continue;
      std::vector<std::int32_t>& columns = delays_of(p).columns;
      if (columns.empty())
        columns.assign(&layout_.rows[shape.rows_at], &layout_.rows[shape.rows_at] + shape.width);
      for (std::int32_t j = child.pivots; j < child.width; ++j) {
        columns.push_back(child.columns != nullptr ? child.columns[j] : layout_.panels[c].first + j);
      }
      panel.width = static_cast<std::int32_t>(columns.size());
      panel.columns = columns.data();
    }
  }

  // Gives the panel its columns, and its cells from the front of `place`. False once any has not fitted.
  bool open(Front& front, std::int32_t p, Range& place) {
    if (failed_) return false;
    list_columns(p);
    FactorPanel<double>& panel = panels_[p];
    const Index cells = panel.width * (panel.width + layout_.panels[p].below());
    const bool fits = cells <= place.size();
    if (!fits) spent_bytes_ += cells * Index{sizeof(double)};
    // The front and the reduction of its diagonal block take up to three times as much, for a while.
    const Index passing = fits ? 0 : 3 * cells * Index{sizeof(double)};
    if (panel.width > threshold_.widest_panel || static_cast<double>(spent_bytes_ + passing) > spare_bytes_) {
      failed_ = true;
      return false;
    }
    if (fits) {
      panel.cells = &cells_[place.begin];
      place.begin += (cells + kPanelAlignment - 1) / kPanelAlignment * kPanelAlignment;
    } else {
      delays_of(p).cells.resize(cells + kReadAhead);
      panel.cells = delays_of(p).cells.data();
    }
    front.panel = p;
    if (std::ssize(front.cells) < cells + kReadAhead) front.cells = RawVector<double>(cells + kReadAhead);
    front.barred.assign(panel.width, 0);
    return true;
  }

  void assemble(const Piece& piece, Assembler<double>& assembler) const {
    assembler.select(piece);
    assembler.clear();
    for (const ScaledMatrix& term : terms_) assembler.add(term, scales_);
    for (const Update& update : layout_.updates_of(piece.panel))
      assembler.subtract(update, panels_[update.source]);
    Index first = layout_.panels[piece.panel].width;
    for (std::int32_t c = last_child_[piece.panel]; c >= 0 && first < piece.width; c = sibling_[c]) {
      first += adopt_delayed(c, piece, first, assembler);
    }
  }

  // A child's delayed columns have had all their updates. They become the piece's from `first` on; returns
  // how many they are.
  Index adopt_delayed(std::int32_t c, const Piece& piece, Index first,
                      const Assembler<double>& assembler) const {
    const FactorPanel<double>& child = panels_[c];
    const int count = child.width - child.pivots;
    if (count == 0) return 0;
    const Panel& shape = layout_.panels[piece.panel];
    const auto rows = layout_.rows_of(layout_.panels[c]).subspan(layout_.panels[c].width);
    const Range selected = assembler.selected(rows);
    for (Index i = selected.begin; i < selected.end; ++i) {
      const double* cells = child.below(i) + child.pivots;
      const Index column = rows[i] - shape.first;
      if (column >= shape.width) {
        std::copy_n(cells, count, assembler.cells_of(rows[i]) + first);
      } else {
        for (Index j = 0; j < count; ++j) piece.cells[(first + j) * piece.width + column] = cells[j];
      }
    }
    for (int j = 0; piece.rows.begin == 0 && j < count; ++j) {
      std::copy_n(&delays_[c]->complement(j, 0), count, piece.cells + (first + j) * piece.width + first);
    }
    return count;
  }

  void reduce_diagonal(Front& front) {
    front.block.reduce(front.cells.data(), front.barred, panels_[front.panel].cells);
  }

  // Makes the piece's rows of L, and finds the greatest magnitude in each column.
  void transform_below(const Piece& piece, std::vector<double>& largest) const {
    const FactorPanel<double>& panel = panels_[piece.panel];
    const Index width = panel.width;
    const Index above = layout_.panels[piece.panel].width;
    const Index end = piece.rows.end - above;
    largest.assign(width, 0);
    for (Index first = std::max<Index>(piece.rows.begin - above, 0); first < end; first += kBatchRows) {
      const Index count = std::min(kBatchRows, end - first);
      multiply(Product<double>{count,
                               width,
                               width,
                               {piece.cells + (width + first) * width, width},
                               {panel.cells, width},
                               {panel.below(first), width}});
      double* __restrict peaks = largest.data();
      for (const double* cells = panel.below(first); cells < panel.below(first + count); cells += width) {
        for (Index j = 0; j < width; ++j) peaks[j] = std::max(peaks[j], std::abs(cells[j]));
      }
    }
  }

  void close(const Front& front, Inertia& inertia) {
    FactorPanel<double>& panel = panels_[front.panel];
    for (const IndefiniteBlock::Pivot& pivot : front.block.pivots()) {
      ++panel.pivots;
      panel.positive += pivot.value > 0 ? 1 : 0;
      inertia.perturbed += pivot.perturbed ? 1 : 0;
      inertia.least_pivot = std::min(inertia.least_pivot, std::abs(pivot.value));
    }
    inertia.negative += panel.pivots - panel.positive;
    if (panel.pivots < panel.width) delays_of(front.panel).complement = front.block.complement();
    report_progress(call_, layout_, front.panel);
  }

  Call call_;
  Device device_;
  const SupernodalLayout& layout_;
  RawVector<double> cells_;
  std::vector<FactorPanel<double>> panels_;
  std::vector<std::unique_ptr<Delays>> delays_;
  std::vector<std::int32_t> last_child_, sibling_;  // the panels' tree; -1 for none
  std::vector<Room> rooms_;
  std::vector<Front> top_fronts_;

  std::span<const ScaledMatrix> terms_;
  std::span<const double> scales_;
  Threshold threshold_ = kThresholds[0];
  double spare_bytes_ = 0;
  std::atomic<Index> spent_bytes_ = 0;
  std::atomic<bool> failed_ = false;
};

IndefiniteFactor::IndefiniteFactor(const Call& call, const SymbolicFactor& plan, Index multipliers)
    : device_(call.device()),
      multipliers_(multipliers),
      layout_(supernodal_layout(plan, device_.workers())),
      substitution_(device_, layout_, *plan.rows),
      elimination_(std::make_unique<Elimination>(call, layout_)) {}

IndefiniteFactor::~IndefiniteFactor() = default;

// Stored zeros, square diagonal blocks and slack add up to a half to the entries. Each row has its share of
// the layout's lists and of the vectors, and each worker has a few fronts and the places of the rows.
double IndefiniteFactor::bytes(const SymbolicFactor& plan, int workers) {
  const double rows = plan.starts.back();
  const auto tallest = static_cast<double>(*std::ranges::max_element(plan.heights));
  const double front = sizeof(double) * std::min<double>(tallest, kPanelWidth) * (tallest + 2 * kPanelWidth);
  return sizeof(double) * 1.5 * (plan.entries + (kWidestSolve + 8) * rows) + 240 * rows +
         workers * (4 * rows + 5 * front + 1.2e5);
}

std::optional<Inertia> IndefiniteFactor::factorise(std::span<const ScaledMatrix> terms, double spare_bytes) {
  RawVector<double> scales = row_sizes(device_, terms);
  for (double& scale : scales) scale = scale > 0 ? 1 / std::sqrt(scale) : 1;
  std::array thresholds = std::to_array(kThresholds);
  thresholds.back().widest_panel += std::min(multipliers_, kMostWaitingMultipliers);
  for (const Threshold& threshold : thresholds) {
    if (const std::optional<Inertia> inertia = elimination_->attempt(terms, scales, threshold, spare_bytes)) {
      substitution_.use(elimination_->panels(), scales);
      return inertia;
    }
  }
  return std::nullopt;
}

void IndefiniteFactor::solve(Block in, Block out) {
  for (int first = 0; first < in.columns; first += kWidestSolve) {
    substitution_.solve(in, out, {first, std::min(first + kWidestSolve, in.columns)});
  }
}

}  // namespace trivet::linalg
