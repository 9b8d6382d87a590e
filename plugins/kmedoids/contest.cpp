#include "plugins/kmedoids/contest.hpp"

#include <algorithm>
#include <functional>

namespace trivet::kmedoids {
namespace {

// Ranks take turns at blocks of candidates: whole tiles, and many of them, as their costs differ.
constexpr Index kBlock = 256;
// Scoring this many candidates exactly costs about as much as bounding them in float64 first.
constexpr Index kFewContenders = 4;
// Bounds have relative margins. This covers what underflow can take from a sum of weighted distances.
constexpr double kUnderflow = 1e-200;

// `floor` was rounded, which the bounds' margins cover.
bool may_reach(double bound, double floor) { return bound + kUnderflow >= floor; }

// Of all ranks' moves, the one that `wins` over the others.
template <class Wins>
std::optional<Move> agree(const Communicator& ranks, const std::optional<Move>& mine, const Wins& wins) {
  const std::vector<Move> moves = ranks.all_gather(mine ? std::vector{*mine} : std::vector<Move>{});
  if (moves.empty()) return std::nullopt;
  return *std::ranges::min_element(moves, wins);
}

}  // namespace

Contest::Contest(const Call& call, const Problem& problem, Kernels& kernels, Candidates order, Source source)
    : call_(call),
      problem_(problem),
      kernels_(kernels),
      mine_(positions_before(problem.size())),
      ordered_(order.ordered),
      source_(source) {
  for (Index i = 0; i < std::ssize(mine_); ++i) mine_[i] = order.sites[place_of(i)];
}

Index Contest::largest_share(Index sites, int ranks) { return std::min(sites, sites / ranks + kBlock); }

Index Contest::positions_before(Index place) const {
  const Index round = kBlock * call_.communicator().ranks();
  return place / round * kBlock +
         std::clamp<Index>(place % round - kBlock * call_.communicator().rank(), 0, kBlock);
}

Index Contest::place_of(Index position) const {
  const Communicator ranks = call_.communicator();
  return (position / kBlock * ranks.ranks() + ranks.rank()) * kBlock + position % kBlock;
}

// As many candidates as a table has room for. A stored matrix may take half of the memory, and refining
// makes a second table.
Range Contest::window_from(Index begin, Index end, Goals goals) const {
  const Index row_bytes = Bounds::columns(goals) * Index{sizeof(double)};
  const Index room = std::max(kBlock, kernels_.memory_bytes() / 4 / row_bytes / kBlock * kBlock);
  return {begin, begin + std::min(end - begin, room)};
}

// Far outliers can make the grid too coarse. Once that has wasted as much work as float64 bounds would have
// taken from the start, they take over.
Bounds& Contest::rough_bounds(Goals goals, Range window) {
  if (bounds_ && source_ != Source::kExact && wasted_pairs_ > 0.75 * bounds_->pairs()) {
    source_ = Source::kExact;
    bounds_.reset();
  }
  if (!bounds_) bounds_.emplace(problem_, kernels_, Candidates{mine_, ordered_}, source_);
  bounds_->update(goals, window);
  return *bounds_;
}

std::vector<Contest::Contender> Contest::contenders(const Goal& goal, Range window,
                                                    std::span<const double> gains, double floor) const {
  std::vector<Contender> found;
  for (Index i = window.begin; i < window.end; ++i) {
    const double bound = gains[i - window.begin];
    if (may_reach(bound, floor) && !goal.is_medoid(mine_[i])) found.push_back({i, bound});
  }
  return found;
}

void Contest::refine(const Goal& goal, std::vector<Contender>& contenders, double floor) {
  if (source_ == Source::kExact || std::ssize(contenders) <= kFewContenders) return;
  std::vector<Site> sites(contenders.size());
  std::ranges::transform(contenders, sites.begin(), [&](Contender each) { return mine_[each.position]; });
  Bounds fine(problem_, kernels_, {sites, ordered_}, Source::kExact);
  fine.update(std::array{&goal}, {0, std::ssize(sites)});
  const std::span<const double> gains = fine.gains(goal, 0);
  for (std::size_t i = 0; i < sites.size(); ++i) contenders[i].bound = gains[i];
  const auto dropped =
      std::erase_if(contenders, [&](Contender each) { return !may_reach(each.bound, floor); });
  wasted_pairs_ += static_cast<double>(dropped) * problem_.size();
}

std::span<const double> Contest::gaps(Site site) {
  if (leading_.site == site) return leading_.gaps;
  if (scored_.site != site) {
    scored_.gaps.resize(problem_.size());
    kernels_.gaps(site, scored_.gaps);
    scored_.site = site;
  }
  return scored_.gaps;
}

std::optional<Move> Contest::score(const Goal& goal, Index position) {
  call_.check_stop();
  const Move move = goal.score(mine_[position], gaps(mine_[position]));
  if (move.gain.rounded() > goal.least_gain()) return move;
  return std::nullopt;
}

void Contest::improve_best(const Goal& goal, Range window, std::span<const double> gains,
                           std::optional<Move>& best) {
  double floor = best ? best->gain.rounded() : goal.least_gain();
  const auto enter = [&](Index position) {
    const std::optional<Move> move = score(goal, position);
    if (!move || (best && !move->beats(*best))) return;
    best = move;
    floor = move->gain.rounded();
    if (scored_.site == move->site) std::swap(scored_, leading_);
  };
  // The highest bound is nearly the best candidate, and its exact gain rules out most others.
  Contender top{-1, -kInfinity};
  for (Index i = window.begin; i < window.end; ++i) {
    if (gains[i - window.begin] > top.bound && !goal.is_medoid(mine_[i])) top = {i, gains[i - window.begin]};
  }
  if (top.position < 0 || !may_reach(top.bound, floor)) return;
  enter(top.position);
  std::vector<Contender> rest = contenders(goal, window, gains, floor);
  std::erase_if(rest, [&](Contender each) { return each.position == top.position; });
  refine(goal, rest, floor);
  std::ranges::sort(rest, std::greater(), &Contender::bound);
  for (const Contender contender : rest) {
    if (may_reach(contender.bound, floor)) enter(contender.position);
  }
}

std::vector<std::optional<Move>> Contest::best(Goals goals) {
  std::vector<std::optional<Move>> best(goals.size());
  for (Index begin = 0; begin < std::ssize(mine_);) {
    const Range window = window_from(begin, std::ssize(mine_), goals);
    Bounds& bounds = rough_bounds(goals, window);
    for (std::size_t i = 0; i < goals.size(); ++i) {
      if (goals[i] != nullptr) improve_best(*goals[i], window, bounds.gains(*goals[i], i), best[i]);
    }
    begin = window.end;
  }
  for (std::optional<Move>& move : best) move = agree(call_.communicator(), move, std::mem_fn(&Move::beats));
  return best;
}

std::optional<Move> Contest::first_in(const Goal& goal, Range window, std::span<const double> gains) {
  std::vector<Contender> rest = contenders(goal, window, gains, goal.least_gain());
  // Most contenders do gain, so the rest are refined only after a few have not.
  for (Index tried = 0; tried < std::ssize(rest); ++tried) {
    if (std::optional<Move> move = score(goal, rest[tried].position)) {
      move->priority = -place_of(rest[tried].position);
      return move;
    }
    if (tried + 1 != kFewContenders) continue;
    std::vector<Contender> later(rest.begin() + kFewContenders, rest.end());
    refine(goal, later, goal.least_gain());
    rest.resize(kFewContenders);
    rest.insert(rest.end(), later.begin(), later.end());
  }
  return std::nullopt;
}

std::optional<Move> Contest::first(const Goal& goal, Range places) {
  const std::array goals{&goal};
  std::optional<Move> found;
  const Index end = positions_before(places.end);
  for (Index begin = positions_before(places.begin); begin < end && !found;) {
    const Range window = window_from(begin, end, goals);
    found = first_in(goal, window, rough_bounds(goals, window).gains(goal, 0));
    begin = window.end;
  }
  return agree(call_.communicator(), found,
               [](const Move& a, const Move& b) { return a.priority > b.priority; });
}

}  // namespace trivet::kmedoids
