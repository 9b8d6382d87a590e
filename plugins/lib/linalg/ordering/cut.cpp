#include "plugins/lib/linalg/ordering/cut.hpp"

#include <algorithm>

namespace trivet::linalg {
namespace {

// A pass moves separator vertices to one side, best gain first. Each move pulls that vertex's neighbours on
// the other side into the separator. It goes on through losses for a while, then returns to the best cut
// seen.
class Refiner {
 public:
  Refiner(const Graph& graph, Cut& cut, Index heaviest_side)
      : graph_(graph), cut_(cut), heaviest_side_(heaviest_side), gains_(graph.size()), marks_(graph.size()) {
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      cut.weights[cut.sides[vertex]] += graph.weights[vertex];
      if (cut.sides[vertex] == kSeparator) separator_.push_back(vertex);
    }
  }

  // True if the cut became better.
  bool pass(Side to) {
    constexpr Index kMostIdleMoves = 300;
    const Index patience = std::min(2 * std::ssize(separator_), kMostIdleMoves);
    from_ = 1 - to;
    heap_.clear();
    log_.clear();
    for (const Vertex vertex : separator_) {
      gains_[vertex] = gain_of(vertex);
      offer(vertex);
    }
    double best_cost = cut_.cost();
    std::size_t best_length = 0;
    for (Index idle = 0; idle < patience && !heap_.empty();) {
      std::pop_heap(heap_.begin(), heap_.end());
      const Vertex vertex = heap_.back().vertex;
      heap_.pop_back();
      // Gains only rise, so a vertex's newest offer comes first, and the others find it gone.
      if (cut_.sides[vertex] != kSeparator) continue;
      if (cut_.weights[to] + graph_.weights[vertex] > heaviest_side_) break;
      move(vertex, to);
      ++idle;
      if (cut_.cost() < best_cost) {
        best_cost = cut_.cost();
        best_length = log_.size();
        idle = 0;
      }
    }
    keep_first_changes(best_length);
    return best_length > 0;
  }

 private:
  struct Offer {
    std::int64_t rank;  // the gain, then the time: recent offers first keep a run of moves in one place
    Vertex vertex;
    bool operator<(const Offer& other) const { return rank < other.rank; }
  };
  struct Change {
    Vertex vertex;
    Side before;
  };

  [[nodiscard]] std::int32_t gain_of(Vertex vertex) const {
    std::int32_t gain = graph_.weights[vertex];
    for (const Vertex other : graph_.of(vertex)) gain -= graph_.weights[other] * (cut_.sides[other] == from_);
    return gain;
  }

  void offer(Vertex vertex) {
    heap_.push_back({gains_[vertex] * (std::int64_t{1} << 32) + ++clock_, vertex});
    std::push_heap(heap_.begin(), heap_.end());
  }

  void place(Vertex vertex, Side side) {
    cut_.weights[cut_.sides[vertex]] -= graph_.weights[vertex];
    cut_.weights[side] += graph_.weights[vertex];
    cut_.sides[vertex] = side;
  }

  void touch(Vertex vertex) {
    if (std::exchange(marks_[vertex], 1) == 0) touched_.push_back(vertex);
  }

  void move(Vertex vertex, Side to) {
    log_.push_back({vertex, kSeparator});
    place(vertex, to);
    for (const Vertex pulled : graph_.of(vertex)) {
      if (cut_.sides[pulled] != from_) continue;
      log_.push_back({pulled, from_});
      place(pulled, kSeparator);
      gains_[pulled] = gain_of(pulled);
      touch(pulled);
      for (const Vertex other : graph_.of(pulled)) {
        if (cut_.sides[other] != kSeparator) continue;
        gains_[other] += graph_.weights[pulled];
        touch(other);
      }
    }
    for (const Vertex changed : touched_) {
      marks_[changed] = 0;
      offer(changed);
    }
    touched_.clear();
  }

  void keep_first_changes(std::size_t count) {
    for (; log_.size() > count; log_.pop_back()) place(log_.back().vertex, log_.back().before);
    for (const Change& change : log_) {
      if (change.before != kSeparator) separator_.push_back(change.vertex);
    }
    std::erase_if(separator_, [&](Vertex vertex) { return cut_.sides[vertex] != kSeparator; });
  }

  const Graph& graph_;
  Cut& cut_;
  Index heaviest_side_;
  Side from_ = 0;
  std::uint32_t clock_ = 0;
  RawVector<std::int32_t> gains_;
  std::vector<std::uint8_t> marks_;
  std::vector<Vertex> separator_;
  std::vector<Vertex> touched_;
  std::vector<Offer> heap_;
  std::vector<Change> log_;
};

}  // namespace

double Cut::cost() const {
  const auto sides_weight = static_cast<double>(weights[0] + weights[1] + 1);
  const double unevenness = static_cast<double>(weights[0] - weights[1]) / sides_weight;
  return static_cast<double>(weights[kSeparator] + 1) * (1 + unevenness * unevenness);
}

Cut refined(const Graph& graph, std::vector<Side> sides, Index heaviest_side) {
  constexpr int kMostPasses = 12;
  Cut cut{std::move(sides)};
  Refiner refiner(graph, cut, heaviest_side);
  Side to = cut.weights[0] < cut.weights[1] ? 0 : 1;
  for (int pass = 0; pass < kMostPasses; ++pass, to = 1 - to) {
    if (!refiner.pass(to) && pass > 0) break;
  }
  return cut;
}

}  // namespace trivet::linalg
