// A left-looking supernodal factorisation: a panel gathers the updates of earlier ones, so that nothing but
// the factor is stored, and threads never write to the same cells.
#include "plugins/eigen/cholesky/factor.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "plugins/eigen/cholesky/flush_to_zero.hpp"
#include "plugins/eigen/cpu/simd.hpp"

namespace trivet::eigen {
namespace {

// Rows of a product that pass through a worker's room at once.
constexpr Index kBatchRows = 48;

// Factors the lower triangle of `block` + shift I = D D', and replaces the block by D^-T. Changes nothing,
// and returns false, at a pivot that rounding could have made up. It eliminates in [block I], which leaves
// D^-1 on the right.
template <class T>
bool invert_diagonal_block(T* block, Index width, double shift, std::vector<double>& room) {
  constexpr double kLeastPivot = 4 * std::numeric_limits<T>::epsilon();
  room.assign(2 * width * width, 0);
  const auto left = [&](Index row) { return &room[2 * row * width]; };
  const auto right = [&](Index row) { return left(row) + width; };
  for (Index i = 0; i < width; ++i) {
    for (Index j = i; j < width; ++j) left(i)[j] = block[j * width + i];
    left(i)[i] += shift;
    right(i)[i] = 1;
  }
  for (Index k = 0; k < width; ++k) {
    double* __restrict pivot_row = left(k);
    if (!(pivot_row[k] > kLeastPivot)) return false;
    const double scale = 1 / std::sqrt(pivot_row[k]);
    const Index end = width + k + 1;
    for (Index j = k; j < end; ++j) pivot_row[j] *= scale;
    for (Index i = k + 1; i < width; ++i) {
      double* __restrict row = left(i);
      for (Index j = i; j < end; ++j) row[j] -= pivot_row[i] * pivot_row[j];
    }
  }
  for (Index i = 0; i < width; ++i) {
    for (Index j = 0; j < width; ++j) block[i * width + j] = static_cast<T>(right(j)[i]);
  }
  return true;
}

template <class T>
class Factoriser {
 public:
  Factoriser(const Call& call, const Csr& matrix, std::span<const double> scales, const Layout& layout)
      : call_(call),
        device_(call.device()),
        matrix_(matrix),
        scales_(scales),
        layout_(layout),
        cells_(layout.cells + kReadAhead),
        rooms_(device_.workers()) {}

  // False at a pivot that is not positive.
  bool attempt(double shift) {
    shift_ = shift;
    failed_ = false;
    const std::vector<Segment>& subtrees = layout_.stages.front();
    device_.for_each(std::ssize(subtrees), [&](Index index, int worker) {
      for (const std::int32_t panel : subtrees[index]) {
        const Task whole{panel, {0, layout_.panels[panel].height}};
        gather(whole, rooms_[worker]);
        finish(whole, rooms_[worker]);
      }
    });
    for (const std::vector<Task>& level : top_levels()) {
      device_.for_each(std::ssize(level),
                       [&](Index index, int worker) { gather(level[index], rooms_[worker]); });
      device_.for_each(std::ssize(level),
                       [&](Index index, int worker) { finish(level[index], rooms_[worker]); });
    }
    return !failed_;
  }

  RawVector<T> cells() && { return std::move(cells_); }

 private:
  // Some rows of one panel.
  struct Task {
    std::int32_t panel;
    Range rows;
  };
  struct Room {
    RawVector<std::int32_t> local;  // for a row of L, where it stands in the panel at hand
    std::vector<std::int32_t> targets;
    RawVector<T> transposed = RawVector<T>(kPanelWidth * kPanelWidth + kReadAhead);
    RawVector<T> batch = RawVector<T>(kBatchRows * kPanelWidth + kReadAhead);
    std::vector<double> diagonal;
  };

  T* cells_of(const Panel& panel, Index row = 0) { return &cells_[panel.cells_at + row * panel.width]; }

  // The panels above the subtrees, in groups that are independent, cut so that every worker has a share.
  [[nodiscard]] std::vector<std::vector<Task>> top_levels() const {
    std::vector<std::vector<Task>> levels;
    for (std::size_t stage = 1; stage < layout_.stages.size(); ++stage) {
      const std::vector<Segment>& paths = layout_.stages[stage];
      const std::size_t first = levels.size();
      const Index shares = (2 * device_.workers() + std::ssize(paths) - 1) / std::ssize(paths);
      for (const Segment& path : paths) {
        levels.resize(std::max(levels.size(), first + path.size()));
        for (std::size_t step = 0; step < path.size(); ++step) {
          // A task's rows stay in the second-level cache, and the first holds the whole diagonal block.
          const Index height = layout_.panels[path[step]].height;
          const Index rows = std::clamp<Index>((height + shares - 1) / shares, 2 * kPanelWidth, 1024);
          for (Index row = 0; row < height; row += rows) {
            levels[first + step].push_back({path[step], {row, std::min(row + rows, height)}});
          }
        }
      }
    }
    return levels;
  }

  // Sets the task's rows to the matrix's less all updates, and factors the diagonal block if it is among
  // them.
  void gather(const Task& task, Room& room) {
    if (failed_) return;
    [[maybe_unused]] const FlushToZero flush;

    const Panel& panel = layout_.panels[task.panel];
    const auto rows = layout_.rows_of(panel).subspan(task.rows.begin, task.rows.size());
    room.local.resize(matrix_.rows);
    for (Index i = 0; i < std::ssize(rows); ++i)
      room.local[rows[i]] = static_cast<std::int32_t>(task.rows.begin + i);
    std::fill_n(cells_of(panel, task.rows.begin), task.rows.size() * panel.width, T{0});
    const Range span{rows.front(), rows.back() + 1};
    copy_matrix(panel, span, room);
    for (const Update& update : layout_.updates_of(task.panel)) subtract(update, panel, span, room);
    if (task.rows.begin == 0 && !factor_diagonal(panel, room)) failed_ = true;
  }

  void copy_matrix(const Panel& panel, Range span, const Room& room) {
    for (Index j = 0; j < panel.width; ++j) {
      const std::int32_t original = layout_.order[panel.first + j];
      const Index least = std::max(span.begin, panel.first + j);
      for (Index at = matrix_.offsets[original]; at < matrix_.offsets[original + 1]; ++at) {
        const Index row = layout_.place[matrix_.columns[at]];
        if (row < least || row >= span.end) continue;
        cells_of(panel, room.local[row])[j] =
            static_cast<T>(matrix_.values[at] * scales_[original] * scales_[matrix_.columns[at]]);
      }
    }
  }

  // panel -= source[rows in span] source[rows that are the panel's columns]'.
  void subtract(const Update& update, const Panel& panel, Range span, Room& room) {
    const Panel& source = layout_.panels[update.source];
    const auto rows = layout_.rows_of(source);
    const auto from = std::lower_bound(rows.begin() + update.begin, rows.end(), span.begin);
    const Index count = std::lower_bound(from, rows.end(), span.end) - from;
    if (count == 0) return;
    room.targets.resize(count);
    std::transform(from, from + count, room.targets.begin(),
                   [&](std::int32_t row) { return room.local[row]; });

    // Scattering a cell costs as much as about 24 multiplications. So where the columns have few gaps, it is
    // cheaper to multiply zeros for those and write straight into the panel.
    constexpr Index kScatterCost = 24;
    const auto columns = rows.subspan(update.begin, update.end - update.begin);
    const Index reach = columns.back() - columns.front() + 1;
    const bool direct = (reach - std::ssize(columns)) * source.width <= kScatterCost * std::ssize(columns);
    const Index width = direct ? reach : std::ssize(columns);
    const Index step = (width + 15) / 16 * 16;
    if (width > std::ssize(columns)) std::fill_n(room.transposed.data(), source.width * step, T{0});
    for (Index j = 0; j < std::ssize(columns); ++j) {
      const T* cells = cells_of(source, update.begin + j);
      T* column = &room.transposed[direct ? columns[j] - columns.front() : j];
      for (Index k = 0; k < source.width; ++k) column[k * step] = cells[k];
    }
    Product<T> product{count,
                       width,
                       source.width,
                       {cells_of(source, from - rows.begin()), source.width},
                       {room.transposed.data(), step},
                       {cells_of(panel) + (columns.front() - panel.first), panel.width, room.targets.data()},
                       Store::kSubtract,
                       kPrefetchCells};
    if (direct) {
      multiply(product);
    } else {
      subtract_scattered(product, columns, room);
    }
  }

  // As `product`, but its column j goes to column columns[j] - columns[0].
  static void subtract_scattered(const Product<T>& product, std::span<const std::int32_t> columns,
                                 Room& room) {
    for (Index first = 0; first < product.rows; first += kBatchRows) {
      const Index count = std::min(kBatchRows, product.rows - first);
      multiply(Product<T>{count,
                          product.columns,
                          product.depth,
                          {product.a.data + first * product.a.row_step, product.a.row_step},
                          product.b,
                          {room.batch.data(), product.b.step},
                          Store::kAssign,
                          product.prefetch});
      for (Index i = 0; i < count; ++i) {
        T* __restrict target = product.c.row(first + i);
        const T* terms = &room.batch[i * product.b.step];
        for (Index j = 0; j < product.columns; ++j) target[columns[j] - columns.front()] -= terms[j];
      }
    }
  }

  // The zero modes of a semidefinite matrix show only in a root. Shifting that block alone ties them down,
  // and spares a second factorisation.
  bool factor_diagonal(const Panel& panel, Room& room) {
    double shift = shift_;
    while (!invert_diagonal_block(cells_of(panel), panel.width, shift, room.diagonal)) {
      shift = std::max(8 * shift, 64.0 * std::numeric_limits<T>::epsilon());
      if (panel.parent >= 0 || shift > shift_ * 8 + 1) return false;
    }
    return true;
  }

  // The rows below the diagonal block D become themselves times D^-T.
  void finish(const Task& task, Room& room) {
    if (failed_) return;
    [[maybe_unused]] const FlushToZero flush;

    const Panel& panel = layout_.panels[task.panel];
    const Index width = panel.width;
    for (Index first = std::max(task.rows.begin, width); first < task.rows.end; first += kBatchRows) {
      const Index count = std::min(kBatchRows, task.rows.end - first);
      std::copy_n(cells_of(panel, first), count * width, room.batch.data());
      multiply(Product<T>{count,
                          width,
                          width,
                          {room.batch.data(), width},
                          {cells_of(panel), width},
                          {cells_of(panel, first), width}});
    }
    constexpr int kPanelsBetweenReports = 256;
    if (width == kPanelWidth || task.panel % kPanelsBetweenReports == 0) call_.progress("factoring", 0);
  }

  Call call_;
  Device device_;
  Csr matrix_;
  std::span<const double> scales_;
  const Layout& layout_;
  RawVector<T> cells_;
  std::vector<Room> rooms_;
  double shift_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace

template <class T>
RawVector<T> factorise(const Call& call, const Csr& matrix, std::span<const double> scales,
                       const Layout& layout, double least_shift) {
  // The first shift is 1e-5 in float. An indefinite matrix needs more, and the solver then finds it out. Only
  // entries far above their diagonal, which no semidefinite matrix has, defeat the last one.
  constexpr double kFirstShift = 84 * std::numeric_limits<T>::epsilon();
  constexpr double kGrowth = 100;
  constexpr double kLastShift = 1e10;
  Factoriser<T> factoriser(call, matrix, scales, layout);
  for (double shift = least_shift; !factoriser.attempt(shift);
       shift = std::max(kGrowth * shift, kFirstShift)) {
    if (shift > kLastShift) {
      throw BadInput("the matrix is not positive semidefinite: entries far exceed its diagonal", {"matrix"});
    }
  }
  return std::move(factoriser).cells();
}

template RawVector<float> factorise(const Call&, const Csr&, std::span<const double>, const Layout&, double);
template RawVector<double> factorise(const Call&, const Csr&, std::span<const double>, const Layout&, double);

}  // namespace trivet::eigen
