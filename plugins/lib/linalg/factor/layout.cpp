#include "plugins/lib/linalg/factor/layout.hpp"

#include <algorithm>
#include <numeric>

namespace trivet::linalg {
namespace {

// Narrow panels cost more in overhead than in stored zeros, and wide ones the reverse.
double zeros_allowed(Index width) { return width <= 12 ? 0.5 : (width <= 32 ? 0.15 : 0.03); }

bool is_foreign(const SymbolicFactor& plan, Vertex node) {
  return plan.owners[node] != kShared && plan.owners[node] != plan.rows->ranks().rank();
}

// Where each supernode begins, and last the number of nodes. A supernode is a path in the elimination tree
// whose columns are stored with the same rows. Another rank's subtree counts as one.
std::vector<Vertex> supernode_starts(const SymbolicFactor& plan) {
  std::vector<Vertex> starts;
  Index width = 0;
  Index zeros = 0;
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    const Vertex parent = node > 0 ? plan.parents[node - 1] : -1;  // of the node before
    const bool same_subtree = parent >= 0 && plan.owners[parent] == plan.owners[node - 1];
    if (same_subtree && is_foreign(plan, node - 1)) continue;
    bool joins = same_subtree && parent == node;
    if (joins) {
      const Index new_rows = plan.heights[node] - (plan.heights[node - 1] - plan.width(node - 1));
      const Index joined = width + plan.width(node);
      zeros += width * new_rows;
      joins = new_rows == 0 ||
              static_cast<double>(zeros) <=
                  zeros_allowed(joined) * static_cast<double>(joined * (width + plan.heights[node]));
    }
    if (!joins) {
      starts.push_back(node);
      width = zeros = 0;
    }
    width += plan.width(node);
  }
  starts.push_back(plan.nodes());
  return starts;
}

// Fills `order` and `place`, and gives the first row of each node.
std::vector<std::int32_t> number_rows(const SymbolicFactor& plan, SupernodalLayout& layout) {
  std::vector<std::int32_t> firsts{0};
  layout.place.resize(plan.starts.back(), -1);
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    const Vertex vertex = plan.order[node];
    const std::int32_t end = is_foreign(plan, node) ? 0 : plan.starts[vertex + 1];
    for (std::int32_t row = plan.starts[vertex]; row < end; ++row) {
      layout.place[row] = static_cast<std::int32_t>(layout.order.size());
      layout.order.push_back(row);
    }
    firsts.push_back(static_cast<std::int32_t>(layout.order.size()));
  }
  return firsts;
}

// Cuts the supernode whose rows were just added, from `rows_at` on, into panels. They share that list.
void add_panels(SupernodalLayout& layout, Index rows_at, std::int32_t first, std::int32_t end, bool shared) {
  for (std::int32_t column = first; column < end; column += kPanelWidth, rows_at += kPanelWidth) {
    const Panel panel{.first = column,
                      .width = std::min(kPanelWidth, end - column),
                      .height = static_cast<std::int32_t>(std::ssize(layout.rows) - rows_at),
                      .shared = shared,
                      .owner = layout.ranks.rank(),
                      .rows_at = rows_at};
    layout.panels.push_back(panel);
  }
}

// The nodes below a supernode are its later neighbours, and those below its children.
void make_panels(const SymbolicFactor& plan, const std::vector<std::int32_t>& firsts,
                 SupernodalLayout& layout) {
  const std::vector<Vertex> starts = supernode_starts(plan);
  std::vector<std::vector<Vertex>> waiting;  // the lists of finished children; the latest is on top
  std::vector<Vertex> seen_by(plan.nodes(), -1);
  for (std::size_t s = 0; s + 1 < starts.size(); ++s) {
    const Vertex end = starts[s + 1];
    std::vector<Vertex> below;
    const auto add = [&](Vertex node) {
      if (node >= end && std::exchange(seen_by[node], end) != end) below.push_back(node);
    };
    for (; !waiting.empty() && waiting.back().front() < end; waiting.pop_back()) {
      std::ranges::for_each(waiting.back(), add);
    }
    for (Vertex node = starts[s]; node < end; ++node) {
      for (const Vertex neighbour : plan.graph.of(plan.order[node])) add(plan.place[neighbour]);
    }
    std::ranges::sort(below);

    if (!is_foreign(plan, starts[s])) {
      const Index rows_at = std::ssize(layout.rows);
      for (std::int32_t row = firsts[starts[s]]; row < firsts[end]; ++row) layout.rows.push_back(row);
      for (const Vertex node : below) {
        for (std::int32_t row = firsts[node]; row < firsts[node + 1]; ++row) layout.rows.push_back(row);
      }
      add_panels(layout, rows_at, firsts[starts[s]], firsts[end], plan.owners[starts[s]] == kShared);
    }
    if (!below.empty()) waiting.push_back(std::move(below));
  }
}

bool same_supernode(const Panel& one, const Panel& other) {
  return one.rows_at + one.height == other.rows_at + other.height;
}

std::vector<std::int32_t> panels_of_columns(const SupernodalLayout& layout) {
  std::vector<std::int32_t> panel_of(layout.order.size());
  for (std::int32_t p = 0; p < std::ssize(layout.panels); ++p) {
    std::fill_n(panel_of.begin() + layout.panels[p].first, layout.panels[p].width, p);
  }
  return panel_of;
}

// Children hang on the first panel of a supernode, so that no segment ends within one.
void find_parents(SupernodalLayout& layout, std::span<const std::int32_t> panel_of) {
  for (std::int32_t p = 0; p < std::ssize(layout.panels); ++p) {
    Panel& panel = layout.panels[p];
    if (panel.below() > 0) panel.parent = panel_of[layout.rows_of(panel)[panel.width]];
    while (panel.parent > p + 1 &&
           same_supernode(layout.panels[panel.parent - 1], layout.panels[panel.parent])) {
      --panel.parent;
    }
  }
}

// The ranks take the shared panels in turn. So each has its share of the updates to any one of them.
void assign_shared_panels(SupernodalLayout& layout) {
  if (layout.ranks.ranks() == 1) return;
  std::vector<std::size_t> levels(layout.panels.size());
  std::vector<Index> loads(layout.ranks.ranks());
  for (std::int32_t p = 0; p < std::ssize(layout.panels); ++p) {
    Panel& panel = layout.panels[p];
    if (!panel.shared) continue;
    panel.owner = static_cast<std::int32_t>(std::ranges::min_element(loads) - loads.begin());
    loads[panel.owner] += panel.cells();
    if (panel.parent >= 0) levels[panel.parent] = std::max(levels[panel.parent], levels[p] + 1);
    layout.shared_levels.resize(std::max(layout.shared_levels.size(), levels[p] + 1));
    layout.shared_levels[levels[p]].push_back(p);
  }
  for (std::vector<std::int32_t>& level : layout.shared_levels) {
    std::ranges::stable_sort(level, {}, [&](std::int32_t p) { return layout.panels[p].owner; });
  }
}

void place_cells(SupernodalLayout& layout) {
  for (Panel& panel : layout.panels) {
    if (!layout.holds(panel)) continue;
    panel.cells_at = layout.cells;
    layout.cells += (panel.cells() + kPanelAlignment - 1) / kPanelAlignment * kPanelAlignment;
  }
}

void list_updates(SupernodalLayout& layout, std::span<const std::int32_t> panel_of) {
  const auto count = static_cast<std::int32_t>(layout.panels.size());
  std::vector<std::pair<std::int32_t, Update>> found;
  layout.update_starts.resize(count + 1);
  for (std::int32_t p = 0; p < count; ++p) {
    const Panel& panel = layout.panels[p];
    if (!layout.holds(panel)) continue;
    const auto rows = layout.rows_of(panel);
    for (std::int32_t begin = panel.width, end = begin; begin < panel.height; begin = end) {
      const std::int32_t target = panel_of[rows[begin]];
      while (end < panel.height && panel_of[rows[end]] == target) ++end;
      found.push_back({target, {p, begin, end}});
      ++layout.update_starts[target + 1];
    }
  }
  std::partial_sum(layout.update_starts.begin(), layout.update_starts.end(), layout.update_starts.begin());
  std::vector<Index> next = layout.update_starts;
  layout.updates.resize(found.size());
  for (const auto& [target, update] : found) layout.updates[next[target]++] = update;
}

// For each panel, the cells in its supernode's subtree.
std::vector<Index> subtree_cells(const std::vector<Panel>& panels) {
  std::vector<Index> cells(panels.size());
  for (std::size_t p = 0; p < panels.size(); ++p) {
    cells[p] += panels[p].cells();
    if (panels[p].parent >= 0) cells[panels[p].parent] += cells[p];
  }
  for (Index p = std::ssize(panels) - 1; p > 0; --p) {
    if (same_supernode(panels[p - 1], panels[p])) cells[p - 1] = cells[p];
  }
  return cells;
}

void make_stages(SupernodalLayout& layout, int workers) {
  // Below this a thread finishes a subtree sooner than it could share it.
  constexpr Index kLeastShared = 200000;
  constexpr Index kSubtreesPerWorker = 8;
  const std::vector<Panel>& panels = layout.panels;
  const auto count = static_cast<std::int32_t>(panels.size());
  const std::vector<Index> cells = subtree_cells(panels);
  const Index largest_subtree = std::max(kLeastShared, layout.cells / (kSubtreesPerWorker * workers));
  const auto on_top = [&](std::int32_t p) { return cells[p] > largest_subtree; };
  const auto parent_of = [&](std::int32_t p) {
    return panels[p].parent >= 0 && !panels[panels[p].parent].shared ? panels[p].parent : -1;
  };

  std::vector<int> top_children(count);
  for (std::int32_t p = 0; p < count; ++p) {
    if (on_top(p) && parent_of(p) >= 0) ++top_children[parent_of(p)];
  }
  // A segment is named by its last panel.
  std::vector<std::int32_t> last(count);
  for (std::int32_t p = count - 1; p >= 0; --p) {
    const std::int32_t parent = parent_of(p);
    const bool continues = parent >= 0 && (on_top(p) ? top_children[parent] == 1 : !on_top(parent));
    last[p] = continues ? last[parent] : p;
  }
  std::vector<Segment> segments(count);
  std::vector<std::size_t> stage(count);
  layout.stages.resize(1);
  for (std::int32_t p = 0; p < count; ++p) {
    if (panels[p].shared) continue;
    segments[last[p]].push_back(p);
    if (on_top(p)) stage[last[p]] = std::max<std::size_t>(stage[last[p]], 1);
    if (last[p] != p) continue;
    if (const std::int32_t parent = parent_of(p); parent >= 0) {
      stage[last[parent]] = std::max(stage[last[parent]], stage[p] + 1);
    }
    layout.stages.resize(std::max(layout.stages.size(), stage[p] + 1));
    layout.stages[stage[p]].push_back(std::move(segments[p]));
  }
  for (std::vector<Segment>& same_stage : layout.stages) {
    std::ranges::stable_sort(same_stage, std::greater(),
                             [&](const Segment& segment) { return cells[segment.back()]; });
  }
}

}  // namespace

SupernodalLayout supernodal_layout(const SymbolicFactor& plan, int workers) {
  SupernodalLayout layout{plan.rows->ranks()};
  make_panels(plan, number_rows(plan, layout), layout);
  const std::vector<std::int32_t> panel_of = panels_of_columns(layout);
  find_parents(layout, panel_of);
  assign_shared_panels(layout);
  place_cells(layout);
  list_updates(layout, panel_of);
  make_stages(layout, workers);
  return layout;
}

std::vector<std::vector<std::int32_t>> top_levels(const SupernodalLayout& layout) {
  std::vector<std::vector<std::int32_t>> levels;
  for (std::size_t stage = 1; stage < layout.stages.size(); ++stage) {
    const std::size_t first = levels.size();
    for (const Segment& path : layout.stages[stage]) {
      levels.resize(std::max(levels.size(), first + path.size()));
      for (std::size_t step = 0; step < path.size(); ++step) levels[first + step].push_back(path[step]);
    }
  }
  return levels;
}

}  // namespace trivet::linalg
