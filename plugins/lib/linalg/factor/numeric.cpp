// A left-looking supernodal factorisation: a panel gathers the updates of earlier ones, so that nothing but
// the factor is stored, and threads never write to the same cells. For a panel that ranks share, each gathers
// the updates of the panels that it holds, and the owner adds those up: the fan-in method (Ashcraft,
// Eisenstat and Liu 1990).
#include "plugins/lib/linalg/factor/numeric.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>
#include <utility>

#include "plugins/lib/linalg/dense/diagonal_block.hpp"
#include "plugins/lib/linalg/dense/flush_to_zero.hpp"
#include "plugins/lib/linalg/dense/product.hpp"

namespace trivet::linalg {
namespace {

// Rows of a product that pass through a worker's room at once.
constexpr Index kBatchRows = 48;

template <class T>
class Factoriser {
 public:
  Factoriser(const Call& call, const Csr& matrix, std::span<const double> scales,
             const SupernodalLayout& layout)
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
        const Task whole{panel, {0, layout_.panels[panel].height}, cells_of(layout_.panels[panel])};
        gather(whole, Sources::kSubtrees, rooms_[worker]);
        factor_diagonal(whole, rooms_[worker]);
        finish(whole, rooms_[worker]);
      }
    });
    for (const std::vector<Task>& level : top_levels()) {
      for_tasks(level, [&](const Task& task, Room& room) {
        gather(task, Sources::kSubtrees, room);
        factor_diagonal(task, room);
      });
      for_tasks(level, [&](const Task& task, Room& room) { finish(task, room); });
    }
    if (!layout_.shared_levels.empty()) factor_shared_panels();
    return !on_any_rank(layout_.ranks, failed_);
  }

  FactorCells<T> cells() && {
    const double shift = std::ranges::max_element(rooms_, {}, &Room::largest_shift)->largest_shift;
    FactorCells<T> result{std::move(cells_), std::ranges::max(layout_.ranks.one_of_each(shift)), shift_ > 0};
    for (Room& room : rooms_) std::ranges::move(room.roots, std::back_inserter(result.roots));
    return result;
  }

 private:
  // Some rows of one panel.
  struct Task {
    std::int32_t panel;
    Range rows;
    T* cells;  // of the whole panel
  };
  enum class Sources { kSubtrees, kSharedPanels };
  struct Room {
    RawVector<std::int32_t> local;  // for a row of L, where it stands in the panel at hand
    std::vector<std::int32_t> targets;
    RawVector<T> transposed = RawVector<T>(kPanelWidth * kPanelWidth + kReadAhead);
    RawVector<T> batch = RawVector<T>(kBatchRows * kPanelWidth + kReadAhead);
    std::vector<double> diagonal;
    double largest_shift = 0;  // under which a diagonal block was factored
    std::vector<DenseMatrix> roots;
  };

  T* cells_of(const Panel& panel, Index row = 0) { return &cells_[panel.cells_at + row * panel.width]; }

  template <class Body>
  void for_tasks(const std::vector<Task>& tasks, const Body& body) {
    device_.for_each(std::ssize(tasks), [&](Index index, int worker) { body(tasks[index], rooms_[worker]); });
  }

  // Cuts one of `panels` independent panels, so that every worker has a share. A task's rows stay in the
  // second-level cache, and the first holds the whole diagonal block.
  void add_tasks(std::int32_t panel, T* cells, Index panels, std::vector<Task>& tasks) const {
    const Index parts = (2 * device_.workers() + panels - 1) / panels;
    const Index height = layout_.panels[panel].height;
    const Index rows = std::clamp<Index>((height + parts - 1) / parts, 2 * kPanelWidth, 1024);
    for (Index row = 0; row < height; row += rows) {
      tasks.push_back({panel, {row, std::min(row + rows, height)}, cells});
    }
  }

  // The panels above the threads' subtrees, in groups that are independent.
  [[nodiscard]] std::vector<std::vector<Task>> top_levels() {
    std::vector<std::vector<Task>> levels;
    for (std::size_t stage = 1; stage < layout_.stages.size(); ++stage) {
      const std::vector<Segment>& paths = layout_.stages[stage];
      const std::size_t first = levels.size();
      for (const Segment& path : paths) {
        levels.resize(std::max(levels.size(), first + path.size()));
        for (std::size_t step = 0; step < path.size(); ++step) {
          add_tasks(path[step], cells_of(layout_.panels[path[step]]), std::ssize(paths),
                    levels[first + step]);
        }
      }
    }
    return levels;
  }

  // The subtrees' updates come first and all at once, since it was by them that the subtrees were assigned.
  void factor_shared_panels() {
    std::vector<std::int32_t> all;
    for (const std::vector<std::int32_t>& level : layout_.shared_levels) {
      all.insert(all.end(), level.begin(), level.end());
    }
    std::ranges::stable_sort(all, {}, [&](std::int32_t p) { return layout_.panels[p].owner; });
    fan_in(all, Sources::kSubtrees);
    if (on_any_rank(layout_.ranks, failed_)) return;
    for (const std::vector<std::int32_t>& level : layout_.shared_levels) {
      const std::vector<Task> held = fan_in(level, Sources::kSharedPanels);
      for_tasks(held, [&](const Task& task, Room& room) { factor_diagonal(task, room); });
      for_tasks(held, [&](const Task& task, Room& room) { finish(task, room); });
    }
  }

  // Gathers updates to `panels`, which ascend by their owners, and returns the tasks of those held here.
  std::vector<Task> fan_in(const std::vector<std::int32_t>& panels, Sources sources) {
    Index cells = 0;
    for (const std::int32_t p : panels) cells += sends_to(p, sources) ? layout_.panels[p].cells() : 0;
    RawVector<T> sums(cells + kReadAhead);  // of the updates to other ranks' panels, one panel after another
    T* next = sums.data();
    std::vector<Task> tasks;
    for (const std::int32_t p : panels) {
      const Panel& panel = layout_.panels[p];
      if (layout_.holds(panel)) add_tasks(p, cells_of(panel), std::ssize(panels), tasks);
      if (sends_to(p, sources))
        add_tasks(p, std::exchange(next, next + panel.cells()), std::ssize(panels), tasks);
    }
    for_tasks(tasks, [&](const Task& task, Room& room) { gather(task, sources, room); });
    add_at_owners(panels, sources, sums);
    std::erase_if(tasks, [&](const Task& task) { return !layout_.holds(layout_.panels[task.panel]); });
    return tasks;
  }

  // Sends each of this rank's sums once, and adds those of the others to the panels held here.
  void add_at_owners(const std::vector<std::int32_t>& panels, Sources sources, std::span<const T> sums) {
    const Communicator& ranks = layout_.ranks;
    std::vector<std::int32_t> places;  // in `panels`, where a panel stands at the same place on every rank
    std::vector<Index> panel_counts(ranks.ranks());
    std::vector<Index> cell_counts(ranks.ranks());
    for (std::int32_t at = 0; at < std::ssize(panels); ++at) {
      if (!sends_to(panels[at], sources)) continue;
      const Panel& panel = layout_.panels[panels[at]];
      places.push_back(at);
      ++panel_counts[panel.owner];
      cell_counts[panel.owner] += panel.cells();
    }
    const std::vector<Index> expected = ranks.announce(cell_counts);
    RawVector<T> received(std::reduce(expected.begin(), expected.end()));
    ranks.exchange<T>(sums, cell_counts, received, expected);
    const T* terms = received.data();
    for (const std::int32_t at : ranks.all_to_all<std::int32_t>(places, panel_counts)) {
      const Panel& panel = layout_.panels[panels[at]];
      std::transform(terms, terms + panel.cells(), cells_of(panel), cells_of(panel), std::plus());
      terms += panel.cells();
    }
  }

  // Whether another rank holds the panel, and this one has updates to it.
  [[nodiscard]] bool sends_to(std::int32_t panel, Sources sources) const {
    return !layout_.holds(layout_.panels[panel]) &&
           std::ranges::any_of(layout_.updates_of(panel), [&](const Update& u) { return among(u, sources); });
  }

  [[nodiscard]] bool among(const Update& update, Sources sources) const {
    return layout_.panels[update.source].shared == (sources == Sources::kSharedPanels);
  }

  // Subtracts the sources' updates from the task's rows. They begin as the matrix's, or as zeros in another
  // rank's panel.
  void gather(const Task& task, Sources sources, Room& room) {
    if (failed_) return;
    [[maybe_unused]] const FlushToZero flush;

    const Panel& panel = layout_.panels[task.panel];
    const auto rows = layout_.rows_of(panel).subspan(task.rows.begin, task.rows.size());
    room.local.resize(layout_.order.size());
    for (Index i = 0; i < std::ssize(rows); ++i)
      room.local[rows[i]] = static_cast<std::int32_t>(task.rows.begin + i);
    const Range span{rows.front(), rows.back() + 1};
    if (sources == Sources::kSubtrees || !layout_.holds(panel)) {
      std::fill_n(task.cells + task.rows.begin * panel.width, task.rows.size() * panel.width, T{0});
      if (layout_.holds(panel)) copy_matrix(panel, span, room);
    }
    for (const Update& update : layout_.updates_of(task.panel)) {
      if (among(update, sources)) subtract(update, task, span, room);
    }
    if (panel.shared) call_.check_stop();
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
  void subtract(const Update& update, const Task& task, Range span, Room& room) {
    const Panel& panel = layout_.panels[task.panel];
    const Panel& source = layout_.panels[update.source];
    const auto rows = layout_.rows_of(source);
    const auto from = std::lower_bound(rows.begin() + update.begin, rows.end(), span.begin);
    const Index count = std::lower_bound(from, rows.end(), span.end) - from;
    if (count == 0) return;
    room.targets.resize(count);
    std::transform(from, from + count, room.targets.begin(),
                   [&](std::int32_t row) { return room.local[row]; });

    // Scattering a cell costs as much as about 24 multiplications. So where few columns between them are left
    // out, it is cheaper to multiply zeros for those and write straight into the panel.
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
                       {task.cells + (columns.front() - panel.first), panel.width, room.targets.data()},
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
  void factor_diagonal(const Task& task, Room& room) {
    if (task.rows.begin > 0 || failed_) return;
    [[maybe_unused]] const FlushToZero flush;

    const Panel& panel = layout_.panels[task.panel];
    if (panel.parent < 0 && shift_ == 0) {
      DenseMatrix& root = room.roots.emplace_back(panel.width, panel.width);
      for (int i = 0; i < panel.width; ++i) {
        for (int j = 0; j <= i; ++j) root(i, j) = root(j, i) = task.cells[i * panel.width + j];
      }
    }
    double shift = shift_;
    while (!failed_ && !invert_diagonal_block(task.cells, panel.width, shift, room.diagonal)) {
      shift = std::max(8 * shift, 64.0 * std::numeric_limits<T>::epsilon());
      if (panel.parent >= 0 || shift > shift_ * 8 + 1) failed_ = true;
    }
    if (!failed_) room.largest_shift = std::max(room.largest_shift, shift);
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
  const SupernodalLayout& layout_;
  RawVector<T> cells_;
  std::vector<Room> rooms_;
  double shift_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace

template <class T>
FactorCells<T> factorise(const Call& call, const Csr& matrix, std::span<const double> scales,
                         const SupernodalLayout& layout, double least_shift) {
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

template FactorCells<float> factorise(const Call&, const Csr&, std::span<const double>,
                                      const SupernodalLayout&, double);
template FactorCells<double> factorise(const Call&, const Csr&, std::span<const double>,
                                       const SupernodalLayout&, double);

}  // namespace trivet::linalg
