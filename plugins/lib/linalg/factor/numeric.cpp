// For a panel that ranks share, each gathers the updates of the panels that it holds, and the owner adds
// those up: the fan-in method (Ashcraft, Eisenstat and Liu 1990).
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
        rooms_(device_.workers(), Room{Assembler<T>(layout)}) {
    panels_.reserve(layout.panels.size());
    for (const Panel& panel : layout.panels) {
      panels_.push_back(
          {.cells = cells_of(panel), .width = panel.width, .pivots = panel.width, .positive = panel.width});
    }
  }

  // False at a pivot that is not positive.
  bool attempt(double shift) {
    shift_ = shift;
    failed_ = false;
    const std::vector<Segment>& subtrees = layout_.stages.front();
    device_.for_each(std::ssize(subtrees), [&](Index index, int worker) {
      for (const std::int32_t panel : subtrees[index]) {
        const Task whole = whole_panel(panel, panels_[panel].cells);
        gather(whole, Sources::kSubtrees, rooms_[worker]);
        factor_diagonal(whole, rooms_[worker]);
        finish(whole, rooms_[worker]);
      }
    });
    for (const std::vector<std::int32_t>& panels : top_levels(layout_)) {
      std::vector<Task> level;
      for (const std::int32_t p : panels) add_tasks(p, panels_[p].cells, std::ssize(panels), level);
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
    return {std::move(cells_), std::move(panels_), std::ranges::max(layout_.ranks.one_of_each(shift))};
  }

 private:
  using Task = PanelRows<T>;
  enum class Sources { kSubtrees, kSharedPanels };
  struct Room {
    Assembler<T> assembler;
    RawVector<T> batch;
    std::vector<double> diagonal;
    double largest_shift = 0;  // under which a diagonal block was factored
  };

  T* cells_of(const Panel& panel, Index row = 0) { return &cells_[panel.cells_at + row * panel.width]; }

  template <class Body>
  void for_tasks(const std::vector<Task>& tasks, const Body& body) {
    device_.for_each(std::ssize(tasks), [&](Index index, int worker) { body(tasks[index], rooms_[worker]); });
  }

  [[nodiscard]] Task whole_panel(std::int32_t panel, T* cells) const {
    return {panel, {0, layout_.panels[panel].height}, cells, layout_.panels[panel].width};
  }

  void add_tasks(std::int32_t panel, T* cells, Index panels, std::vector<Task>& tasks) const {
    add_pieces(whole_panel(panel, cells), panels, device_.workers(), tasks);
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
    room.assembler.select(task);
    if (sources == Sources::kSubtrees || !layout_.holds(panel)) {
      room.assembler.clear();
      if (layout_.holds(panel)) room.assembler.add({matrix_}, scales_);
    }
    for (const Update& update : layout_.updates_of(task.panel)) {
      if (among(update, sources)) room.assembler.subtract(update, panels_[update.source]);
    }
    if (panel.shared) call_.check_stop();
  }

  // The zero modes of a semidefinite matrix show only in a root. Shifting that block alone ties them down,
  // and spares a second factorisation.
  void factor_diagonal(const Task& task, Room& room) {
    if (task.rows.begin > 0 || failed_) return;
    [[maybe_unused]] const FlushToZero flush;

    const Panel& panel = layout_.panels[task.panel];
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
    room.batch.resize(kBatchRows * kPanelWidth + kReadAhead);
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
    report_progress(call_, layout_, task.panel);
  }

  Call call_;
  Device device_;
  Csr matrix_;
  std::span<const double> scales_;
  const SupernodalLayout& layout_;
  RawVector<T> cells_;
  std::vector<FactorPanel<T>> panels_;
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
