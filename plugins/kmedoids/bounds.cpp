#include "plugins/kmedoids/bounds.hpp"

#include <numeric>

namespace trivet::kmedoids {
namespace {

// A changed site takes twice the hinges of a fresh one, and the wider of two reaches.
constexpr double kMostChangedShare = 0.7;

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

// Every site with a weight for which `keep` holds. There is no branch, as `keep` is hard to predict.
template <class Keep>
void list_sites(std::span<const double> weights, const Keep& keep, std::vector<Site>& sites) {
  sites.resize(weights.size());
  Index count = 0;
  for (Site site = 0; site < std::ssize(weights); ++site) {
    sites[count] = site;
    count += static_cast<int>(weights[site] > 0) & static_cast<int>(keep(site));
  }
  sites.resize(count);
}

// A run of one site. `before` is empty if the table is.
Run run_of(Site site, const Nearest& now, const Nearest& before) {
  constexpr std::uint32_t kFirsts = 1U << kNewFirst | 1U << kOldFirst;
  constexpr std::uint32_t kSeconds = 1U << kNewSecond | 1U << kOldSecond;
  constexpr std::uint32_t kNew = 1U << kNewFirst | 1U << kNewSecond;
  if (now.slot.empty()) return {.hinges = before.first.empty() ? kFirsts & kNew : kFirsts};
  const std::int32_t column = 1 + now.slot[site];
  if (before.first.empty()) return {.hinges = kNew, .new_column = column};
  const bool same_first = now.first[site] == before.first[site] && now.slot[site] == before.slot[site];
  return {.hinges = same_first ? kSeconds : kFirsts | kSeconds,
          .new_column = column,
          .old_column = 1 + before.slot[site]};
}

}  // namespace

Bounds::Bounds(const Problem& problem, Kernels& kernels, Candidates candidates, Source source)
    : problem_(problem),
      scorer_(kernels.scorer(candidates, source)),
      run_length_(kernels.tuning().run_length) {}

std::span<const double> Bounds::gains(const Goal& goal, Range range) {
  const Nearest& now = goal.nearest();
  const int columns = 1 + static_cast<int>(goal.removal_costs().size());
  const bool covered = columns == columns_ && range.begin >= range_.begin && range.end <= range_.end;
  if (covered) list_changed(now);
  if (!covered || static_cast<double>(update_.sites.size()) > kMostChangedShare * problem_.size()) {
    scorer_->clear(range, columns);
    held_.first.clear();
    held_.second.clear();
    list_all();
  }
  columns_ = columns;
  plan_runs(now, held_);
  scorer_->add(update_, range);
  pairs_ += static_cast<double>(update_.sites.size()) * static_cast<double>(range.size());
  held_ = now;
  range_ = range;
  gains_.resize(range.size());
  scorer_->gains(goal.removal_costs(), range, gains_);
  return gains_;
}

void Bounds::list_changed(const Nearest& now) {
  const auto first_moved = [&](Site site) { return now.first[site] != held_.first[site]; };
  const auto any_moved = [&](Site site) {
    return static_cast<int>(first_moved(site)) | static_cast<int>(now.second[site] != held_.second[site]) |
           static_cast<int>(now.slot[site] != held_.slot[site]);
  };
  if (now.slot.empty()) {
    list_sites(problem_.weights(), first_moved, update_.sites);
  } else {
    list_sites(problem_.weights(), any_moved, update_.sites);
  }
}

void Bounds::list_all() {
  list_sites(
      problem_.weights(), [](Site /*site*/) { return true; }, update_.sites);
}

void Bounds::plan_runs(const Nearest& now, const Nearest& before) {
  update_.caps = {now.first, now.second, before.first, before.second};
  std::vector<Site>& sites = update_.sites;
  if (!now.slot.empty()) {
    if (!before.first.empty()) {
      const auto kind = [&](Site site) {
        const Run run = run_of(site, now, before);
        return run.has(kOldFirst) ? run.old_column : 0;
      };
      sort_by(sites, columns_, kind, sorting_);
    }
    sort_by(
        sites, columns_, [&](Site site) { return now.slot[site]; }, sorting_);
  }
  std::vector<Run>& runs = update_.runs;
  runs.clear();
  for (std::int32_t i = 0; i < std::ssize(sites); ++i) {
    Run run = run_of(sites[i], now, before);
    if (runs.empty() || i - runs.back().begin == run_length_ || run.hinges != runs.back().hinges ||
        run.new_column != runs.back().new_column || run.old_column != runs.back().old_column) {
      run.begin = i;
      runs.push_back(run);
    }
    runs.back().end = i + 1;
  }
}

}  // namespace trivet::kmedoids
