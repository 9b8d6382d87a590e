#include "plugins/lib/hierarchy/boruvka.hpp"

#include <array>
#include <atomic>

#include "plugins/lib/base/disjoint_sets.hpp"

namespace trivet::hierarchy {
namespace {

using Slots = std::vector<std::int32_t>;

template <class T>
T load(T& shared) {
  return std::atomic_ref(shared).load(std::memory_order_relaxed);
}
template <class T>
void store(T& shared, T value) {
  std::atomic_ref(shared).store(value, std::memory_order_relaxed);
}

constexpr std::int32_t kNoRoot = -1;

// An edge more than this many times the end of a site's list is far from it: nothing suggests that the site
// has as good a one.
constexpr double kFar = 3;
// A site that searches nearby looks this much farther than it must, which settles it for the next rounds too.
constexpr double kReach = 1.3;

// One site in so many searches ahead of the others, and looks so many times as far as it must.
struct Scouting {
  Index one_in;
  double reach;
};
// These are few, since they may have to look anywhere.
constexpr Scouting kFirstScouts{1024, 2};
// Each of these has about a leaf of the tree around it, for which it can answer.
constexpr Scouting kAnsweringScouts{16, 2};
// Where scouts can answer for nothing, as in many columns, these only find a better edge.
constexpr Scouting kPlainScouts{32, 1};

// A component is named by one of its sites, its root.
class Boruvka {
 public:
  Boruvka(const Call& call, const Sites& sites, ListedGraph graph)
      : call_(call),
        sites_(sites),
        max_weight_(graph.max_weight),
        outgoing_(call, sites, component_, std::move(graph)) {
    for_all(device_, count_, [&](std::int32_t site) {
      component_[site] = roots_[site] = site;
      is_unsettled_[site] = 0;
    });
  }

  // Appends the edges between sites to `edges`, which has the capacity.
  void grow(Edges& edges) {
    while (roots_.size() > 1) {
      call_.progress("merging", static_cast<double>(count_ - std::ssize(roots_)),
                     static_cast<double>(count_ - 1));
      outgoing_.find_least(roots_);
      const std::int32_t waiting = most_unsettled();
      const Slots unsettled = find_unsettled(waiting);
      if (most_are_unsettled()) settle(unsettled, waiting);
      if (!join(edges)) return;
    }
  }

 private:
  [[nodiscard]] std::int32_t root_at(std::int32_t slot) const { return component_[outgoing_[slot].site]; }
  // No heavier edge can be the least one that leaves this site's component.
  [[nodiscard]] double weight_to_beat(std::int32_t slot) const {
    const OutgoingEdge* least = outgoing_.least(root_at(slot));
    return least == nullptr ? max_weight_ : least->weight;
  }
  [[nodiscard]] bool may_hide_less(std::int32_t slot) const {
    return outgoing_[slot].other == OutgoingEdge::kUnknown && outgoing_[slot].weight <= weight_to_beat(slot);
  }
  [[nodiscard]] bool is_far(std::int32_t slot) const {
    return weight_to_beat(slot) > kFar * outgoing_.list_end(slot);
  }
  [[nodiscard]] bool is_settled(std::int32_t root) const {
    return outgoing_.least(root) != nullptr && is_unsettled_[root] == 0;
  }

  // Marks the unsettled components, and returns their unsettled sites, but for those that wait.
  Slots find_unsettled(std::int32_t waiting) {
    if (waiting != kNoRoot) is_unsettled_[waiting] = 1;
    Slots unsettled = collect<std::int32_t>(device_, outgoing_.own(), [&](std::int32_t slot, Slots& found) {
      if (root_at(slot) == waiting || !may_hide_less(slot)) return;
      found.push_back(slot);
      if (load(is_unsettled_[root_at(slot)]) == 0) store<std::uint8_t>(is_unsettled_[root_at(slot)], 1);
    });
    if (ranks_.ranks() == 1) return unsettled;
    const auto open = [&](std::int32_t i, std::vector<std::int32_t>& found) {
      if (is_unsettled_[roots_[i]] != 0) found.push_back(roots_[i]);
    };
    for (const std::int32_t root :
         ranks_.all_gather(collect<std::int32_t>(device_, std::ssize(roots_), open)))
      is_unsettled_[root] = 1;
    return unsettled;
  }

  // Searching waits while the settled components make good progress alone: later searches reach farther.
  [[nodiscard]] bool most_are_unsettled() const {
    std::atomic<Index> open = 0;
    std::atomic<Index> settled = 0;
    device_.for_ranges(std::ssize(roots_), kLightGrain, [&](Range range, int /*worker*/) {
      const auto roots = std::span(roots_).subspan(range.begin, range.size());
      open += std::ranges::count_if(roots, [&](std::int32_t root) { return is_unsettled_[root] != 0; });
      settled += std::ranges::count_if(roots, [&](std::int32_t root) { return is_settled(root); });
    });
    return open > 0 && open >= settled;
  }

  // The component with the most unsettled sites, judged from a sample; kNoRoot if that holds none.
  [[nodiscard]] std::int32_t most_unsettled() const {
    constexpr Index kSample = 2048;
    constexpr Index kLeastSampleStep = 8;
    std::vector<std::int32_t> sample;
    for (Index slot = 0; slot < outgoing_.own();
         slot += std::max<Index>(count_ / kSample, kLeastSampleStep)) {
      if (may_hide_less(static_cast<std::int32_t>(slot)))
        sample.push_back(root_at(static_cast<std::int32_t>(slot)));
    }
    sample = ranks_.all_gather(std::move(sample));
    std::ranges::sort(sample);
    std::pair<Index, std::int32_t> most{0, kNoRoot};
    for (auto run = sample.begin(); run != sample.end();) {
      const auto end = std::upper_bound(run, sample.end(), *run);
      most = std::max(most, {end - run, *run});
      run = end;
    }
    return most.second;
  }

  // Finds the true least outgoing edge of every component but the one with the most unsettled sites, which
  // the others' edges will reach anyway. It often holds most of all sites.
  void settle(const Slots& unsettled, std::int32_t waiting) {
    if (sites_.limits_prune()) {
      const auto is_open_and_far = [&](std::int32_t slot) { return may_hide_less(slot) && is_far(slot); };
      Slots far = those_of(unsettled, is_open_and_far);
      const bool can_answer = scout(far, kFirstScouts);
      far = those_of(far, is_open_and_far);
      scout(far, can_answer ? kAnsweringScouts : kPlainScouts);
    }
    search(those_of(unsettled, [&](std::int32_t slot) { return may_hide_less(slot); }), 1);
    for_all(device_, std::ssize(roots_), [&](std::int32_t i) {
      is_unsettled_[roots_[i]] = static_cast<std::uint8_t>(roots_[i] == waiting);
    });
  }

  template <class Test>
  [[nodiscard]] Slots those_of(const Slots& slots, const Test& test) const {
    return collect<std::int32_t>(device_, std::ssize(slots), [&](std::int32_t i, Slots& chosen) {
      if (test(slots[i])) chosen.push_back(slots[i]);
    });
  }

  // Where a component knows no near edge, some of its sites search first. These scouts find a good edge,
  // which limits the searches of the rest. A scout whose own edge is much heavier also answers for the sites
  // around it. False if few of them could.
  bool scout(const Slots& far, Scouting scouting) {
    constexpr Index kLeastScouts = 4;
    constexpr Index kFew = 4;  // one in so many
    const Index one_in = scouting.one_in;
    const Index count = std::ssize(far) / one_in;
    Slots scouts(count * ranks_.ranks() >= kLeastScouts ? count : 0);
    for (Index i = 0; i < std::ssize(scouts); ++i) scouts[i] = far[i * one_in + one_in / 2];
    search(scouts, scouting.reach);
    std::atomic<Index> answering = 0;
    device_.for_ranges(std::ssize(scouts), kLightGrain / one_in, [&](Range range, int /*worker*/) {
      Index here = 0;
      for (Index i = range.begin; i < range.end; ++i) {
        if (outgoing_[scouts[i]].weight <= weight_to_beat(scouts[i]) + outgoing_.list_end(scouts[i]))
          continue;
        outgoing_.spread_bound(scouts[i], std::span(far).subspan(i * one_in, one_in));
        ++here;
      }
      answering += here;
    });
    return kFew * answering >= std::ssize(scouts);
  }

  void search(const Slots& slots, double far_reach) {
    RawVector<double> limits(slots.size());
    for_all(device_, std::ssize(slots), [&](std::int32_t q) {
      const double reach = weight_to_beat(slots[q]) * (is_far(slots[q]) ? far_reach : kReach);
      limits[q] = sites_.limits_prune() ? std::min(max_weight_, reach) : max_weight_;
    });
    outgoing_.search(slots, limits);
  }

  // The component that this one joins, or itself. Of two that choose each other, the lower one stays.
  [[nodiscard]] std::int32_t parent_of(std::int32_t root) const {
    if (!is_settled(root)) return root;
    const std::int32_t other = component_[outgoing_.least(root)->other];
    if (!is_settled(other)) return other;
    return component_[outgoing_.least(other)->other] == root ? std::min(root, other) : other;
  }

  void relabel() {
    for_all(device_, std::ssize(roots_),
            [&](std::int32_t i) { component_[roots_[i]] = joined_.root(roots_[i]); });
    if (std::ssize(roots_) == count_) return;
    for_all(device_, count_,
            [&](std::int32_t site) { store(component_[site], load(component_[load(component_[site])])); });
  }

  // Joins each settled component along its least edge. False if there was none.
  bool join(Edges& edges) {
    const Index before = std::ssize(edges);
    std::atomic<Index> joined = 0;
    std::atomic<Index> stayed = 0;
    RawVector<std::int32_t> staying(roots_.size());
    edges.resize(before + roots_.size() - 1);
    device_.for_ranges(std::ssize(roots_), kLightGrain, [&](Range range, int /*worker*/) {
      const auto roots = std::span(roots_).subspan(range.begin, range.size());
      // Whether a root stays is a coin toss, so they are sorted to the two ends with no branch.
      std::array<std::int32_t, kLightGrain> sorted;
      Index stay = 0;
      Index leave = range.size();
      for (const std::int32_t root : roots) {
        const std::int32_t parent = parent_of(root);
        joined_.attach(root, parent);
        sorted[stay] = sorted[leave - 1] = root;
        stay += static_cast<Index>(parent == root);
        leave -= static_cast<Index>(parent != root);
      }
      std::copy_n(sorted.begin(), stay, staying.begin() + stayed.fetch_add(stay));
      Index edge = before + joined.fetch_add(range.size() - leave);
      for (Index i = leave; i < range.size(); ++i)
        edges[edge++] = outgoing_.edge(*outgoing_.least(sorted[i]));
    });
    edges.resize(before + joined);
    staying.resize(stayed);
    relabel();
    roots_ = std::move(staying);
    for_all(device_, std::ssize(roots_), [&](std::int32_t i) { is_unsettled_[roots_[i]] = 0; });
    return joined > 0;
  }

  const Call& call_;
  const Sites& sites_;
  double max_weight_;
  Device device_ = call_.device();
  Communicator ranks_ = call_.communicator();
  Index count_ = sites_.size();
  RawVector<std::int32_t> roots_ = RawVector<std::int32_t>(count_);      // in no fixed order
  RawVector<std::int32_t> component_ = RawVector<std::int32_t>(count_);  // of each site
  OutgoingEdges outgoing_;
  kernels::DisjointSets joined_{count_};
  RawVector<std::uint8_t> is_unsettled_ = RawVector<std::uint8_t>(count_);  // of each root
};

// Adds the rows that stand for no site to the sites' forest. Each is a leaf, since every edge from it comes
// after the same edge from its site's row. It hangs on the lowest row that it reaches at its floor: that one,
// or the other end of its site's least edge.
void join_equal_rows(const Device& device, const Sites& sites, const double* floors, Edges& edges) {
  const std::span<const std::int32_t> row_sites = sites.row_sites();
  if (std::ssize(row_sites) == sites.size()) return;
  std::vector<std::int32_t> lowest(sites.rows().begin(), sites.rows().end());
  if (floors != nullptr) {
    for (const Edge& edge : edges) {
      const std::int32_t site = row_sites[edge.high];
      if (edge.weight == floors[site]) lowest[site] = std::min(lowest[site], edge.low);
    }
  }
  const auto copies = collect<Edge>(device, std::ssize(row_sites), [&](std::int32_t row, auto& found) {
    if (const std::int32_t site = row_sites[row]; sites.rows()[site] != row)
      found.push_back({floors != nullptr ? floors[site] : 0, lowest[site], row});
  });
  edges.insert(edges.end(), copies.begin(), copies.end());
}

}  // namespace

// In few columns, many small components close on themselves unless their lists are longer. With given
// distances a long list costs little more than a short one, and a further search reads the matrix again.
Index first_neighbors(Index columns) { return columns == 0 ? 12 : columns <= 6 ? 6 : 4; }

Edges spanning_forest(const Call& call, const Sites& sites, ListedGraph graph) {
  const Phase phase(call, "merge");
  const double* floors = graph.floors;
  Edges edges;
  edges.reserve(sites.row_sites().size());
  Boruvka(call, sites, std::move(graph)).grow(edges);
  join_equal_rows(call.device(), sites, floors, edges);
  return edges;
}

Edges spanning_forest(const Call& call, const Sites& sites, Index k, double max_weight) {
  NeighborLists lists = sites.nearest_of(sites.own_share(), k, max_weight);
  return spanning_forest(call, sites, {std::move(lists), max_weight});
}

}  // namespace trivet::hierarchy
