#include "plugins/eigen/interior/spectrum_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "plugins/eigen/problem/memory.hpp"

namespace trivet::eigen {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

// A point that halves a slice: by its length, or by its logarithm where it reaches far beyond the usual
// values.
double middle(const Window& window, double typical) {
  constexpr double kManyTimes = 8;
  const double near = std::max(std::min(std::abs(window.lower), std::abs(window.upper)), typical);
  const double far = -window.lower > window.upper ? window.lower : window.upper;
  if (std::abs(far) <= kManyTimes * near) return window.lower / 2 + window.upper / 2;
  return std::copysign(std::sqrt(near) * std::sqrt(std::abs(far)), far);
}

// The part of a slice where missing values are likeliest: its widest gap between those found, unless all are
// narrow.
Window likeliest_gap(const Window& slice, std::span<const FoundPair> found) {
  const double centre = slice.lower / 2 + slice.upper / 2;
  Window widest{0, 0};
  Window central = slice;
  for (std::size_t i = 0; i <= found.size(); ++i) {
    const Window gap{i > 0 ? found[i - 1].value() : slice.lower,
                     i < found.size() ? found[i].value() : slice.upper};
    if (gap.upper - gap.lower > widest.upper - widest.lower) widest = gap;
    if (gap.lower < centre && centre <= gap.upper) central = gap;
  }
  return 4 * (widest.upper - widest.lower) > slice.upper - slice.lower ? widest : central;
}

}  // namespace

SpectrumSearch::SpectrumSearch(const Context& context, ShiftedPencil& pencil)
    : call_(context.call),
      pencil_(pencil),
      found_(pencil),
      counts_(pencil, found_),
      steps_{context.settings.max_iterations} {}

// A run for m values reorthogonalises for about 10 m operations a row and value. That balances its share of
// the factor at this m. The pairs are held twice while they are put in order, and a search may find a run's
// worth too many.
void SpectrumSearch::reserve(Index pairs, const std::string& purpose) {
  constexpr int kLeastRun = 8;
  const double balanced = std::clamp(std::sqrt(pencil_.operations_per_row() / 10), 48.0, 200.0);
  const Index rows = pencil_.problem().rows();
  const auto bytes = [&] {
    const double vector_bytes = sizeof(double) * static_cast<double>(rows);
    const double held = vector_bytes * static_cast<double>(std::min(pairs + run_size_, rows));
    return pencil_.held_bytes() + held +
           std::max(run_bytes(rows, run_size_), vector_bytes * static_cast<double>(pairs));
  };
  run_size_ = static_cast<int>(std::min({static_cast<Index>(balanced), 2 * pairs + kLeastRun, rows}));
  while (run_size_ > kLeastRun && bytes() > static_cast<double>(call_.memory_bytes())) --run_size_;
  require_memory(call_, bytes(), purpose, ", or seek fewer values");
  pencil_.allow_spare_bytes(static_cast<double>(call_.memory_bytes()) - bytes());
}

Count SpectrumSearch::count_at(double shift, Direction direction) {
  const Count count = pencil_.factor_at(shift, direction);
  counts_.add(count);
  return count;
}

void SpectrumSearch::find_all(Window& window) {
  anchor_ = {-kEndless};
  do {
    window = {clear_of_values(window.lower, Direction::kDown), clear_of_values(window.upper, Direction::kUp)};
  } while (advance(window, Direction::kUp));
}

std::vector<FoundPair> SpectrumSearch::find_nearest(const Anchor& anchor, int count, bool checked) {
  anchor_ = anchor;
  const bool sure = search_from_anchor(count);
  forget_infinite_values();
  if (sure && !checked && std::ssize(nearest_found(count)) == count) return nearest_found(count);
  while (advance(window_within(count), Direction::kDown)) {
    forget_infinite_values();
    forget_surplus(count);
  }
  return nearest_found(count);
}

// The first shift. True if its runs can vouch that they have found the nearest values. Most matrices have no
// value below 0 and many just above, so the smallest are first sought from there.
bool SpectrumSearch::search_from_anchor(int count) {
  bool at_anchor = true;
  if (std::isfinite(anchor_.point)) {
    origin_ = count_at(anchor_.point, Direction::kDown).shift;
  } else if (anchor_.point > 0) {
    origin_ = count_at(count_horizon(Direction::kUp).shift, Direction::kUp).shift;
  } else {
    const Count first = count_at(pencil_.buckling() ? 0 : -pencil_.scales().margin(0), Direction::kDown);
    const Index below = first.negative - pencil_.multipliers();
    at_anchor = below == 0 || below > run_size_;
    origin_ = below > run_size_ ? count_at(count_horizon(Direction::kDown).shift, Direction::kDown).shift
                                : first.shift;
  }
  const Window all = counts_.spectrum();
  return search({all.lower, all.upper, std::min(count, run_size_)}) && at_anchor && count <= run_size_;
}

std::vector<FoundPair> SpectrumSearch::nearest_found(int count) const {
  const std::span<const FoundPair> all = found_.between(counts_.spectrum().lower, kEndless);
  std::vector<FoundPair> pairs(all.begin(), all.end());
  std::erase_if(pairs, [](const FoundPair& pair) { return pair.indeterminate; });
  std::ranges::stable_sort(pairs, {}, [&](const FoundPair& pair) { return anchor_.distance(pair.value()); });
  pairs.resize(std::min<std::size_t>(pairs.size(), count));
  std::ranges::stable_sort(pairs, {}, &FoundPair::value);
  return pairs;
}

// Those that only the rounding of a singular mass has made, where no count has ruled them out.
void SpectrumSearch::forget_infinite_values() {
  for (const Direction direction : {Direction::kDown, Direction::kUp}) {
    const std::span<const FoundPair> pairs = found_.between(counts_.spectrum().lower, kEndless);
    if (pairs.empty()) return;
    const double outermost = (direction == Direction::kUp ? pairs.back() : pairs.front()).value();
    if (sign_of(direction) * (outermost - pencil_.within_horizon(outermost)) > 0) count_horizon(direction);
  }
}

// Keeps to the memory that was reserved.
void SpectrumSearch::forget_surplus(int count) {
  if (std::ssize(found_.pairs()) <= count + run_size_) return;
  double reach = -kEndless;
  for (const FoundPair& pair : nearest_found(count)) reach = std::max(reach, anchor_.distance(pair.value()));
  found_.forget_if([&](const FoundPair& pair) { return anchor_.distance(pair.value()) > reach; });
}

// The values that are nearer than the last of the `count` found so far. Once none of those is missing,
// further repeats of the last do not matter, however many they are.
Window SpectrumSearch::window_within(int count) const {
  const std::vector<FoundPair> pairs = nearest_found(count);
  Window window = counts_.spectrum();
  if (std::ssize(pairs) < count) return window;
  const FoundPair& last = *std::ranges::max_element(
      pairs, {}, [&](const FoundPair& pair) { return anchor_.distance(pair.value()); });
  const double reach = anchor_.distance(last.value()) - 2 * counts_.clearance(last);
  const double centre = std::isinf(anchor_.point) ? 0 : anchor_.point;
  if (anchor_.point < kEndless) window.upper = clear_of_values(centre + reach, Direction::kDown);
  if (anchor_.point > -kEndless) window.lower = clear_of_values(centre - reach, Direction::kUp);
  return window;
}

double SpectrumSearch::clear_of_values(double shift, Direction direction, double coarseness) const {
  while (const FoundPair* pair = counts_.too_near(shift, coarseness)) {
    shift = pair->value() + sign_of(direction) * 2 * counts_.clearance(*pair, coarseness);
  }
  return shift;
}

// Counts at the first shift from `shift` on whose factor can be trusted beside the values found, and returns
// it.
double SpectrumSearch::count_beside(double shift, Direction direction) {
  Count count{shift};
  do {
    count = pencil_.factor_at(clear_of_values(count.shift, direction, count.coarseness), direction);
  } while (counts_.too_near(count.shift, count.coarseness) != nullptr);
  counts_.add(count);
  return count.shift;
}

// Takes one step, or false if no value is missing. `edge_moves` is where the upper end goes if it cannot be
// counted at, and the lower goes the other way.
bool SpectrumSearch::advance(const Window& wanted, Direction edge_moves) {
  constexpr int kMostIdle = 200;  // enough to halve the range of float64 down to one value's rounding, twice
  counts_.drop_doubtful();
  auto& [low, high] = edges_;
  const Window window{low.wanted == wanted.lower ? low.counted : wanted.lower,
                      high.wanted == wanted.upper ? high.counted : wanted.upper};
  const std::optional<Slice> slice = first_open_slice(window);
  if (!slice) return false;

  if (slice->missing.value_or(0) < 0 || ++idle_ > kMostIdle) {
    doubt(*slice);
  } else if (slice->upper > window.upper) {
    high = {wanted.upper, count_beside(wanted.upper, edge_moves)};
  } else if (slice->lower < window.lower) {
    low = {wanted.lower,
           count_beside(wanted.lower, edge_moves == Direction::kUp ? Direction::kDown : Direction::kUp)};
  } else if (!slice->missing) {
    bound(*slice);
  } else {
    split_and_search(*slice);
  }
  return true;
}

// The nearest to the anchor.
std::optional<Slice> SpectrumSearch::first_open_slice(const Window& window) const {
  std::vector<Slice> open = counts_.slices(window);
  std::erase_if(open, [](const Slice& slice) { return slice.missing == 0; });
  if (open.empty()) return std::nullopt;
  return *std::ranges::min_element(open, {}, [&](const Slice& slice) {
    return anchor_.distance(std::clamp(anchor_.point, slice.lower, slice.upper));
  });
}

// Gives a slice that has no end one: twice as far from the first shift as any value known there, or else the
// horizon.
void SpectrumSearch::bound(const Slice& slice) {
  const std::vector<Count> known = counts_.all();
  const bool up = std::isinf(slice.upper) && (known.empty() || known.back().shift < kEndless);
  const Direction direction = up ? Direction::kUp : Direction::kDown;
  const double sign = sign_of(direction);
  const double inner = sign * ((up ? slice.lower : slice.upper) - origin_);
  double reach = 0;
  for (const FoundPair& pair : found_.pairs()) reach = std::max(reach, sign * (pair.value() - origin_));
  const auto hint = std::ranges::find_if(
      hints_, [&](double value) { return sign * (value - origin_) > inner; }, &Hint::value);
  if (hint != hints_.end()) reach = std::max(reach, sign * (hint->value - origin_));

  const bool beyond =
      std::isfinite(inner) && 2 * reach > std::max(inner, 0.0) + pencil_.scales().margin(origin_);
  const double shift = origin_ + sign * 2 * reach;
  if (anchor_.point != sign * kEndless && beyond && pencil_.within_horizon(shift) == shift) {
    count_beside(shift, direction);
  } else {
    count_horizon(direction);
  }
}

Count SpectrumSearch::count_horizon(Direction direction) {
  const Count horizon = pencil_.horizon(direction);
  const double sign = sign_of(direction);
  found_.forget_if([&](const FoundPair& pair) { return sign * (pair.value() - horizon.shift) > 0; });
  counts_.add(horizon);
  counts_.add({sign * kEndless, horizon.negative});
  return horizon;
}

// A slice with more values than a run seeks is only halved. But if that has not parted them, they may be a
// cluster, and a run tells where it is sooner than more halving would.
void SpectrumSearch::split_and_search(const Slice& slice) {
  const Count count = pencil_.factor_at(choose_shift(slice), Direction::kDown);
  const bool narrow = slice.upper - slice.lower < pencil_.scales().margin(count.shift);
  if (!narrow) counts_.add(count);
  const std::vector<Slice> halves = counts_.slices(slice);
  if (*slice.missing > run_size_ && halves.size() == 2 &&
      counts_.too_near(count.shift, count.coarseness) == nullptr) {
    const Slice& nearer = anchor_.point < count.shift ? halves.front() : halves.back();
    if (nearer.missing != 0) return;
  }
  search({slice.lower, slice.upper, static_cast<int>(std::min<Index>(*slice.missing, run_size_))});

  // A value that was counted on the wrong side of an end is sought in vain.
  constexpr int kInVain = 8;
  if (fruitless_ > 0 && fruitless_ % kInVain == 0) doubt(slice);
}

// After a run that found nothing, its nearest Ritz value tells where the values begin. A crowd is best
// approached from outside.
double SpectrumSearch::choose_shift(const Slice& slice) {
  const auto inside = [&](double value) { return value > slice.lower && value < slice.upper; };
  const std::vector<Hint> hints = std::exchange(hints_, {});
  if (const auto hint = std::ranges::find_if(hints, inside, &Hint::value);
      fruitless_ > 0 && hint != hints.end()) {
    return *slice.missing > run_size_ && inside(hint->just_short) ? hint->just_short : hint->value;
  }
  const Window finite{pencil_.within_horizon(slice.lower), pencil_.within_horizon(slice.upper)};
  return middle(likeliest_gap(finite, found_.between(finite.lower, finite.upper)),
                pencil_.scales().typical_ratio);
}

// Runs at the latest shift while they bring new pairs. True if they have met the goal, and can hide no nearer
// value. Only the vectors near the shift are locked: others do not converge again, and would be known if they
// did.
bool SpectrumSearch::search(Goal goal) {
  constexpr double kLockedReach = 4;  // times the distance to the goal's ends
  // Rounding gives a null vector of B a value this many times as far as the nearest, and no count may yet
  // rule it out.
  constexpr double kRoundingDistance = 1e14;
  constexpr int kStrictSearches = 3;
  const double shift = pencil_.shift();
  const double reach = kLockedReach * std::max(shift - goal.lower, goal.upper - shift);
  const bool uncounted = std::isinf(goal.upper) && pencil_.problem().mass;
  const Standard standard = fruitless_++ < kStrictSearches ? kStrict : kLenient;
  bool sure = true;
  while (goal.count > 0) {
    LanczosRun run =
        shifted_lanczos(pencil_, goal, found_.vectors_between(shift - reach, shift + reach), steps_);
    const std::vector<double> accepted = found_.accept(std::move(run.converged), standard);
    pencil_.release_room();
    hints_ = std::move(run.hints);
    if (accepted.empty()) return false;
    fruitless_ = idle_ = 0;
    for (const double value : accepted) {
      goal.count -= goal.holds(value) ? 1 : 0;
      if (uncounted) goal.farthest = std::min(goal.farthest, kRoundingDistance * std::abs(value - shift));
    }
    sure = sure && !run.may_hide_repeats;
    if (run.stalled) return false;
  }
  return sure;
}

void SpectrumSearch::doubt(const Slice& slice) {
  if (counts_.widen_clearance()) return;
  const double unit = pencil_.problem().value_unit;
  const Index found = std::ssize(found_.between(slice.lower, slice.upper));
  const std::string counted =
      slice.missing ? fmt::format("{} values", found + *slice.missing) : "nothing reliably";
  throw Failure(fmt::format(
      "the factors count {} from {:.10g} to {:.10g}, and the search has brought {} to convergence. The "
      "matrices "
      "may be too ill-conditioned for float64. Look for parts that are far stiffer or lighter than the rest",
      counted, slice.lower * unit, slice.upper * unit, found));
}

}  // namespace trivet::eigen
