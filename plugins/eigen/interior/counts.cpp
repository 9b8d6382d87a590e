#include "plugins/eigen/interior/counts.hpp"

#include <cmath>
#include <iterator>

namespace trivet::eigen {
namespace {

// A factor's errors are larger than one rounding of each entry, but their signs are mixed.
constexpr double kFirstRoundings = 8;
constexpr double kWidening = 16;
constexpr double kMostRoundings = 1e6;

}  // namespace

Counts::Counts(const ShiftedPencil& pencil, const FoundPairs& found)
    : pencil_(pencil), found_(found), roundings_(kFirstRoundings) {
  const Window all;
  counts_[all.upper] = std::nullopt;
  if (pencil.buckling()) {
    counts_[0] = Count{};
  } else {
    counts_[all.lower] = std::nullopt;
  }
}

// The least or greatest count that there can be holds out to the spectrum's end.
void Counts::add(const Count& count) {
  const Window all = spectrum();
  if (count.shift < all.lower) return;
  counts_[count.shift] = count;
  if (count.negative == pencil_.multipliers()) counts_[all.lower] = Count{all.lower, count.negative};
  if (count.negative == pencil_.problem().rows() - pencil_.multipliers())
    counts_[all.upper] = Count{all.upper, count.negative};
}

std::vector<Count> Counts::all() const {
  std::vector<Count> known;
  for (const auto& [shift, count] : counts_) {
    if (count) known.push_back(*count);
  }
  return known;
}

std::vector<Slice> Counts::slices(const Window& window) const {
  std::vector<Slice> result;
  for (auto low = counts_.begin(), high = std::next(low); high != counts_.end(); low = high++) {
    if (high->first <= window.lower || low->first >= window.upper || window.lower >= window.upper) continue;
    Slice& slice = result.emplace_back(Slice{{low->first, high->first}});
    if (low->second && high->second) {
      slice.missing = high->second->negative - low->second->negative -
                      std::ssize(found_.between(slice.lower, slice.upper));
    }
  }
  return result;
}

// An indeterminate value would sweep away every count, so only its sign is trusted.
double Counts::clearance(const FoundPair& pair, double coarseness) const {
  return pair.indeterminate ? std::abs(pair.value()) / 2
                            : pair.error + (roundings_ + coarseness - 1) * pair.rounding;
}

const FoundPair* Counts::too_near(double shift, double coarseness) const {
  for (const FoundPair& pair : found_.pairs()) {
    if (std::abs(pair.value() - shift) < clearance(pair, coarseness)) return &pair;
  }
  return nullptr;
}

void Counts::drop_doubtful() {
  const Window all = spectrum();
  std::erase_if(counts_, [&](const auto& entry) {
    const auto& [shift, count] = entry;
    return shift != all.lower && shift != all.upper && too_near(shift, count->coarseness) != nullptr;
  });
}

bool Counts::widen_clearance() {
  roundings_ *= kWidening;
  return roundings_ <= kMostRoundings;
}

}  // namespace trivet::eigen
