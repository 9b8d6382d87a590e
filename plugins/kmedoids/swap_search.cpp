#include "plugins/kmedoids/swap_search.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace trivet::kmedoids {
namespace {

// Reading so many cells of the table costs about as much as asking for them.
constexpr Index kFewCells = 1 << 15;
// Bounds have relative margins. This covers what underflow can take from a sum of weighted distances.
constexpr double kUnderflow = 1e-200;

// `floor` was rounded, which the bounds' margins cover.
bool may_reach(double bound, double floor) { return bound + kUnderflow >= floor; }

}  // namespace

// A tile must keep its compact cell of the order. As their costs differ, each rank gets many.
SwapSearch::SwapSearch(const Call& call, const Problem& problem, Kernels& kernels, Candidates order,
                       Source source, bool in_turn)
    : call_(call),
      ranks_(call.communicator()),
      problem_(problem),
      kernels_(kernels),
      tuning_(kernels.tuning()),
      memory_bytes_(least_memory(call, kernels)),
      block_(in_turn ? 1 : std::min(kWidestBlock, tuning_.least_window)),
      mine_(positions_before(problem.size())),
      ordered_(order.ordered),
      source_(source) {
  for (Index i = 0; i < std::ssize(mine_); ++i) mine_[i] = order.sites[contender(i, 0).place];
  make_bounds();
}

Index SwapSearch::least_memory(const Call& call, const Kernels& kernels) {
  return std::ranges::min(call.communicator().one_of_each(kernels.memory_bytes()));
}

Index SwapSearch::largest_share(Index sites, int ranks) {
  return std::min(sites, sites / ranks + kWidestBlock);
}

Index SwapSearch::positions_before(Index place) const {
  const Index round = block_ * ranks_.ranks();
  return place / round * block_ + std::clamp<Index>(place % round - block_ * ranks_.rank(), 0, block_);
}

SwapSearch::Contender SwapSearch::contender(Index position, double bound) const {
  const Index place = (position / block_ * ranks_.ranks() + ranks_.rank()) * block_ + position % block_;
  return {bound, mine_[position], static_cast<std::int32_t>(place)};
}

// As many candidates as a table has room for. A stored matrix may take half of the memory, and refining
// makes a second table.
Index SwapSearch::table_room(Goals goals) const {
  const Index row_bytes = std::max<Index>(1, GainBounds::columns(goals)) * Index{sizeof(double)};
  return std::max(kWidestBlock,
                  std::min<Index>(memory_bytes_ / 4 / row_bytes, problem_.size() + kWidestBlock) /
                      kWidestBlock * kWidestBlock);
}

void SwapSearch::make_bounds() {
  if (!mine_.empty())
    bounds_ = std::make_unique<GainBounds>(problem_, kernels_, Candidates{mine_, ordered_}, source_);
}

// Far outliers can make the grid too coarse. Once that has wasted as much work as float64 bounds would have
// taken from the start, they take over.
void SwapSearch::update_bounds(Goals goals, Range window) {
  if (source_ != Source::kExact && wasted_pairs_ > 0.75 * bounds_->pairs()) {
    source_ = Source::kExact;
    bounds_.reset();
    make_bounds();
  }
  bounds_->update(goals, window);
}

// `gains` are those of the positions from `begin` on.
std::vector<SwapSearch::Contender> SwapSearch::contenders(const Goal& goal, Index begin,
                                                          std::span<const double> gains, double floor) const {
  std::vector<Contender> found;
  for (Index i = 0; i < std::ssize(gains); ++i) {
    if (may_reach(gains[i], floor) && !goal.is_medoid(mine_[begin + i]))
      found.push_back(contender(begin + i, gains[i]));
  }
  return found;
}

void SwapSearch::refine(const Goal& goal, std::vector<Contender>& contenders, double floor) {
  // All ranks score each contender that any keeps.
  if (source_ == Source::kExact ||
      std::ssize(contenders) <= std::max<Index>(1, tuning_.few_contenders / ranks_.ranks()))
    return;
  const std::array goals{&goal};
  for (std::span rest(contenders); !rest.empty();) {
    const std::span some = rest.first(std::min(std::ssize(rest), table_room(goals)));
    rest = rest.subspan(some.size());
    std::vector<Site> sites(some.size());
    std::ranges::transform(some, sites.begin(), &Contender::site);
    GainBounds fine(problem_, kernels_, {sites, ordered_}, Source::kExact);
    std::vector<double> gains(sites.size());
    fine.update(goals, {0, std::ssize(sites)});
    fine.gains(goal, 0, {0, std::ssize(sites)}, gains);
    for (std::size_t i = 0; i < some.size(); ++i) some[i].bound = gains[i];
  }
  const auto dropped =
      std::erase_if(contenders, [&](Contender each) { return !may_reach(each.bound, floor); });
  wasted_pairs_ += static_cast<double>(dropped) * problem_.size();
}

std::vector<Nearby> SwapSearch::my_nearby(Site from, std::span<const double> caps) {
  if (mine_.empty()) return {};
  if (auto found = bounds_->scorer().nearby(from, caps)) return std::move(*found);
  reduced_.resize(problem_.size());
  kernels_.reduced_distances(from, reduced_);
  std::vector<Nearby> found(mine_.size());
  std::size_t count = 0;
  for (const Site site : mine_) {
    found[count] = {reduced_[site], site};
    count += reduced_[site] <= caps[site] ? 1 : 0;
  }
  found.resize(count);
  return found;
}

// Many sites are put in order, so that all which is kept by site is then read along cache lines.
std::vector<Nearby> SwapSearch::nearby(Site from, std::span<const double> caps) {
  constexpr Index kWordBits = 64;
  std::vector<Nearby> found = ranks_.all_gather(my_nearby(from, caps));
  if (std::ssize(found) < problem_.size() / kWordBits) return found;
  reduced_.resize(problem_.size());
  std::vector<std::uint64_t> words(problem_.size() / kWordBits + 1);
  for (const auto [reduced, site] : found) {
    reduced_[site] = reduced;
    words[site / kWordBits] |= std::uint64_t{1} << (site % kWordBits);
  }
  auto next = found.begin();
  for (Index word = 0; word < std::ssize(words); ++word) {
    for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      const auto site = static_cast<Site>(word * kWordBits + std::countr_zero(bits));
      *next++ = {reduced_[site], site};
    }
  }
  return found;
}

std::optional<Move> SwapSearch::score(const Goal& goal, Site candidate) {
  call_.check_stop();
  Move move = goal.score(candidate, nearby(candidate, goal.caps()));
  if (move.gain.rounded() > goal.least_gain()) return move;
  return std::nullopt;
}

// The highest bound is nearly the best candidate, and its exact gain rules out most others.
std::optional<Move> SwapSearch::best_of(const Goal& goal, std::span<const double> gains) {
  std::optional<Move> best;
  double floor = goal.least_gain();
  const auto enter = [&](Contender each) {
    std::optional<Move> move = may_reach(each.bound, floor) ? score(goal, each.site) : std::nullopt;
    if (!move || (best && !move->beats(*best))) return;
    floor = move->gain.rounded();
    best = std::move(move);
  };
  std::vector<Contender> tops;
  for (Index i = 0; i < std::ssize(gains); ++i) {
    if ((tops.empty() || gains[i] > tops[0].bound) && !goal.is_medoid(mine_[i]))
      tops = {contender(i, gains[i])};
  }
  tops = ranks_.all_gather(std::move(tops));
  if (tops.empty()) return best;
  const Contender top = std::ranges::max(tops, {}, &Contender::bound);
  enter(top);
  std::vector<Contender> rest = contenders(goal, 0, gains, floor);
  std::erase_if(rest, [&](Contender each) { return each.site == top.site; });
  refine(goal, rest, floor);
  rest = ranks_.all_gather(std::move(rest));
  std::ranges::sort(rest, std::greater(), &Contender::bound);
  std::ranges::for_each(rest, enter);
  return best;
}

std::vector<std::optional<Move>> SwapSearch::best(Goals goals) {
  std::vector<std::vector<double>> gains(goals.size());
  for (Index begin = 0; begin < std::ssize(mine_);) {
    const Range window{begin, std::min(std::ssize(mine_), begin + table_room(goals))};
    update_bounds(goals, window);
    for (std::size_t i = 0; i < goals.size(); ++i) {
      if (goals[i] == nullptr) continue;
      gains[i].resize(window.end);
      bounds_->gains(*goals[i], i, window, std::span(gains[i]).subspan(begin));
    }
    begin = window.end;
  }
  std::vector<std::optional<Move>> best(goals.size());
  for (std::size_t i = 0; i < goals.size(); ++i) {
    if (goals[i] != nullptr) best[i] = best_of(*goals[i], gains[i]);
  }
  return best;
}

// An early contender often gains. So the table is read in growing strides, and contenders are refined only
// after a few have not.
std::optional<Move> SwapSearch::first_of(const Goal& goal, std::size_t layer, Range positions) {
  Index stride = std::max(tuning_.least_window, kFewCells / GainBounds::columns(std::array{&goal}));
  std::vector<Contender> waiting;
  for (Index misses = 0;; ++misses) {
    if (misses == tuning_.few_contenders) refine(goal, waiting, goal.least_gain());
    for (; waiting.empty() && positions.size() > 0; stride *= 2) {
      const Range some{positions.begin, std::min(positions.end, positions.begin + stride)};
      std::vector<double> gains(some.size());
      bounds_->gains(goal, layer, some, gains);
      waiting = contenders(goal, some.begin, gains, goal.least_gain());
      if (misses >= tuning_.few_contenders) refine(goal, waiting, goal.least_gain());
      positions.begin = some.end;
    }
    const std::vector<Contender> heads =
        ranks_.all_gather(waiting.empty() ? std::vector<Contender>() : std::vector{waiting.front()});
    if (heads.empty()) return std::nullopt;
    const Contender next = std::ranges::min(heads, {}, &Contender::place);
    if (std::optional<Move> move = score(goal, next.site)) {
      move->place = next.place;
      return move;
    }
    if (!waiting.empty() && waiting.front().site == next.site) waiting.erase(waiting.begin());
  }
}

std::vector<std::optional<Move>> SwapSearch::first(Goals goals, std::span<const Index> begins, Index end) {
  const Range window{positions_before(std::ranges::min(begins)), positions_before(end)};
  if (window.size() > 0) update_bounds(goals, window);
  std::vector<std::optional<Move>> moves(goals.size());
  for (std::size_t i = 0; i < goals.size(); ++i) {
    if (goals[i] != nullptr) moves[i] = first_of(*goals[i], i, {positions_before(begins[i]), window.end});
  }
  return moves;
}

}  // namespace trivet::kmedoids
