#include "plugins/kmedoids/gain_bounds.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace trivet::kmedoids {
namespace {

// A changed site takes twice the hinges of a fresh one, and the wider of two reaches.
constexpr double kMostChangedShare = 0.7;

constexpr unsigned kFirsts = 1U << kNewFirst | 1U << kOldFirst;
constexpr unsigned kSeconds = 1U << kNewSecond | 1U << kOldSecond;
constexpr unsigned kNew = 1U << kNewFirst | 1U << kNewSecond;

// A stable counting sort.
template <class Key>
void sort_by(std::vector<Site>& sites, int keys, const Key& key, std::vector<Site>& scratch) {
  std::vector<std::int32_t> starts(keys + 1);
  for (const Site site : sites) ++starts[key(site) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  scratch.resize(sites.size());
  for (const Site site : sites) scratch[starts[key(site)]++] = site;
  sites.swap(scratch);
}

// Products stand in for branches, which would be hard to predict.
unsigned changed_hinges(const Nearest& now, const Nearest& before, Site site) {
  const auto differ = [site](const auto& a, const auto& b) {
    return static_cast<unsigned>(a[site] != b[site]);
  };
  if (now.slot.empty()) return differ(now.first, before.first) * kFirsts;
  const unsigned moved = differ(now.first, before.first) | differ(now.slot, before.slot);
  return moved * kFirsts | (moved | differ(now.second, before.second)) * kSeconds;
}

}  // namespace

GainBounds::GainBounds(const Problem& problem, Kernels& kernels, Candidates candidates, Source source)
    : problem_(problem),
      scorer_(kernels.scorer(candidates, source)),
      run_length_(kernels.tuning().run_length),
      listed_(problem.size()) {}

Index GainBounds::columns(Goals goals) {
  Index count = 0;
  for (const Goal* goal : goals) count += goal == nullptr ? 0 : 1 + std::ssize(goal->removal_costs());
  return count;
}

void GainBounds::update(Goals goals, Range range) {
  if (!covers(goals, range) || mark_changes(goals) > kMostChangedShare) {
    start(goals, range);
    mark_changes(goals);
  }
  sort_sites(goals);
  plan_runs(goals);
  scorer_->add(update_, range);
  pairs_ += static_cast<double>(update_.sites.size()) * static_cast<double>(range.size());
  range_ = range;
  for (std::size_t layer = 0; layer < goals.size(); ++layer) {
    if (goals[layer] == nullptr) {
      layers_[layer] = {};
    } else {
      hold(*goals[layer], layers_[layer]);
    }
  }
}

void GainBounds::gains(const Goal& goal, std::size_t layer, Range some, std::span<double> out) {
  scorer_->gains(layers_[layer].shared_column, goal.removal_costs(), some, out);
}

bool GainBounds::covers(Goals goals, Range range) const {
  const auto fits = [](const Goal* goal, const Layer& layer) {
    return goal == nullptr ||
           (goal->change_log() == layer.change_log && layer.change_log->steps - layer.steps <= 1);
  };
  return range.begin >= range_.begin && range.end <= range_.end && std::ranges::equal(goals, layers_, fits);
}

void GainBounds::start(Goals goals, Range range) {
  layers_.resize(goals.size());
  for (std::size_t l = 0; l < goals.size(); ++l) {
    if (goals[l] == nullptr) continue;
    Layer& layer = layers_[l];
    layer.shared_column = static_cast<std::int32_t>(columns(goals.first(l)));
    layer.medoids = static_cast<std::int32_t>(goals[l]->removal_costs().size());
    layer.change_log = goals[l]->change_log();
    layer.held.clear();
    layer.hinges.assign(problem_.size(), 0);
  }
  scorer_->clear(range, columns(goals));
}

// Lists the sites that any layer must measure, with their caps, and returns the share of them that the
// average layer must.
double GainBounds::mark_changes(Goals goals) {
  const std::span<const double> weights = problem_.weights();
  update_.sites.clear();
  update_.caps.assign(goals.size(), {});
  Index marked = 0;
  Index all = 0;
  for (std::size_t l = 0; l < goals.size(); ++l) {
    if (goals[l] == nullptr) continue;
    Layer& layer = layers_[l];
    const Nearest& now = goals[l]->nearest();
    update_.caps[l] = {now.first, now.second, layer.held.first, layer.held.second};
    const auto mark = [&](Site site, unsigned hinges) {
      if (hinges == 0 || weights[site] == 0) return;
      layer.hinges[site] = static_cast<std::uint8_t>(hinges);
      ++marked;
      if (std::exchange(listed_[site], 1) == 0) update_.sites.push_back(site);
    };
    if (layer.held.first.empty()) {
      for (Site site = 0; site < problem_.size(); ++site)
        mark(site, now.slot.empty() ? kFirsts & kNew : kNew);
    } else if (layer.steps < layer.change_log->steps) {
      for (const Site site : layer.change_log->changed) mark(site, changed_hinges(now, layer.held, site));
    }
    all += problem_.size();
  }
  for (const Site site : update_.sites) listed_[site] = 0;
  return static_cast<double>(marked) / static_cast<double>(all);
}

// Sites without weight are never measured, so what is held of them does not matter.
void GainBounds::hold(const Goal& goal, Layer& layer) const {
  const Nearest& now = goal.nearest();
  if (layer.held.first.empty()) layer.held = now;
  for (const Site site : update_.sites) {
    layer.hinges[site] = 0;
    layer.held.first[site] = now.first[site];
    if (now.slot.empty()) continue;
    layer.held.second[site] = now.second[site];
    layer.held.slot[site] = now.slot[site];
  }
  layer.steps = layer.change_log->steps;
}

// Brings together the sites whose runs agree in every layer.
void GainBounds::sort_sites(Goals goals) {
  for (std::size_t l = 0; l < goals.size(); ++l) {
    const Layer& layer = layers_[l];
    if (goals[l] == nullptr) continue;
    const Nearest& now = goals[l]->nearest();
    const auto old_key = [&](Site site) {
      return (layer.hinges[site] & kFirsts) != 0 ? 1 + layer.held.slot[site] : 0;
    };
    const auto new_key = [&](Site site) { return layer.hinges[site] != 0 ? 1 + now.slot[site] : 0; };
    if (!layer.held.slot.empty()) sort_by(update_.sites, 1 + layer.medoids, old_key, sorting_);
    if (!now.slot.empty()) sort_by(update_.sites, 1 + layer.medoids, new_key, sorting_);
  }
}

Run GainBounds::run_of(Site site, std::size_t l, const Nearest& now) const {
  const Layer& layer = layers_[l];
  const auto column = [&](const Nearest& of) {
    return of.slot.empty() || layer.hinges[site] == 0 ? kNoColumn : layer.shared_column + 1 + of.slot[site];
  };
  return {.layer = static_cast<std::int32_t>(l),
          .hinges = layer.hinges[site],
          .shared_column = layer.shared_column,
          .new_column = column(now),
          .old_column = column(layer.held)};
}

void GainBounds::plan_runs(Goals goals) {
  const std::vector<Site>& sites = update_.sites;
  const auto count = static_cast<std::int32_t>(sites.size());
  update_.runs.clear();
  for (std::int32_t begin = 0, end = 0; begin < count; begin = end) {
    end = std::min(count, begin + run_length_);
    const Index first_run = std::ssize(update_.runs);
    for (std::size_t l = 0; l < goals.size(); ++l) {
      if (goals[l] == nullptr) continue;
      const Nearest& now = goals[l]->nearest();
      const Run run = run_of(sites[begin], l, now);
      const auto differs = [&](Site site) { return run_of(site, l, now) != run; };
      end = static_cast<std::int32_t>(std::find_if(sites.begin() + begin, sites.begin() + end, differs) -
                                      sites.begin());
      if (run.hinges != 0) update_.runs.push_back(run);
    }
    for (Run& run : std::span(update_.runs).subspan(first_run)) {
      run.begin = begin;
      run.end = end;
    }
  }
}

}  // namespace trivet::kmedoids
