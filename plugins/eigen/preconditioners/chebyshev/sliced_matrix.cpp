#include "plugins/eigen/preconditioners/chebyshev/sliced_matrix.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

constexpr std::size_t kMostCodes = 1U << kCodeBits;

struct Source {
  const RowScaledMatrix& scaled;
  const RowDistribution& rows;
  const Csr& own;

  // Calls visit(column, value) for the row's entries of G off the diagonal, and returns the one on it.
  template <class Visit>
  [[nodiscard]] float for_entries(Index place, const Visit& visit) const {
    const double factor = scaled.row_factor(rows.row(place));
    const double* value = own.values + own.value_starts[place];
    double diagonal = scaled.spectrum.top / scaled.spectrum.width();
    for (const std::int32_t column : own.columns_of(place)) {
      if (column == place) {
        diagonal += factor * *value++;
      } else {
        visit(column, static_cast<float>(factor * *value++));
      }
    }
    return static_cast<float>(diagonal);
  }
};

// Ascending, with 0 among them. Empty if a sample of rows has too many.
RawVector<float> sampled_values(const Source& source) {
  constexpr Index kSampledRows = 2048;
  RawVector<float> values(1, 0.0F);
  for (Index place = 0; place < source.own.rows; place += (source.own.rows / kSampledRows) | 1) {
    (void)source.for_entries(place, [&](Index /*column*/, float value) {
      const auto found = std::ranges::lower_bound(values, value);
      if (values.size() <= kMostCodes && (found == values.end() || *found != value))
        values.insert(found, value);
    });
    if (values.size() > kMostCodes) return {};
  }
  return values;
}

// Finds values in their table. Most entries repeat the one before.
class Coder {
 public:
  explicit Coder(const RawVector<float>& table) : table_(table), value_(table.front()) {}

  [[nodiscard]] bool has_missed() const { return missed_; }
  std::uint32_t word(Index column, float value) {
    if (value != value_) {
      const auto found = std::lower_bound(table_.begin(), table_.end() - 1, value_ = value);
      missed_ = missed_ || *found != value;
      code_ = static_cast<std::uint32_t>(found - table_.begin());
    }
    return static_cast<std::uint32_t>(column) << kCodeBits | code_;
  }

 private:
  const RawVector<float>& table_;
  float value_;
  std::uint32_t code_ = 0;
  bool missed_ = false;
};

// Calls put(at, column, value) for each entry of some slices. A short row is filled up with zeros.
template <class Put>
void fill_slices(const Source& source, Range slices, SlicedMatrix& sliced, const Put& put) {
  for (Index place = slices.begin * kSliceRows; place < slices.end * kSliceRows; ++place) {
    const Index slice = place / kSliceRows;
    Index at = sliced.starts[slice] + place % kSliceRows;
    const auto add = [&](Index column, float value) {
      put(std::exchange(at, at + kSliceRows), column, value);
    };
    sliced.diagonal[place] = place < source.own.rows ? source.for_entries(place, add) : 0;
    while (at < sliced.starts[slice + 1]) add(slice * kSliceRows, 0);
  }
}

// False if a value is not in the table.
bool fill_coded(const Device& device, const Source& source, SlicedMatrix& sliced) {
  std::atomic<bool> missed = false;
  device.for_ranges(sliced.slices(), kRowGrain / kSliceRows, [&](Range slices, int /*worker*/) {
    if (missed) return;
    Coder coder(sliced.values);
    Coder zeros(sliced.values);
    fill_slices(source, slices, sliced, [&](Index at, Index column, float value) {
      sliced.words[at] = (value == 0 ? zeros : coder).word(column, value);
    });
    if (coder.has_missed()) missed = true;
  });
  return !missed;
}

}  // namespace

std::optional<SlicedMatrix> sliced_matrix(const Device& device, const RowScaledMatrix& scaled,
                                          const RowDistribution& rows, const Csr& own, Index columns,
                                          double most_bytes) {
  constexpr Index kMostCodedColumns = Index{1} << (32 - kCodeBits);
  const Source source{scaled, rows, own};
  SlicedMatrix sliced{.starts = RawVector<Index>((own.rows + kSliceRows - 1) / kSliceRows + 1, 0)};
  for_each_row(device, {0, sliced.slices()}, [&](Index slice) {
    Index longest = 0;
    for (Index place = slice * kSliceRows; place < std::min((slice + 1) * kSliceRows, own.rows); ++place) {
      const auto row = own.columns_of(place);
      if (std::ssize(row) <= longest) continue;
      longest = std::ssize(row) - std::ranges::count(row, static_cast<std::int32_t>(place));
    }
    sliced.starts[slice + 1] = kSliceRows * longest;
  });
  std::partial_sum(sliced.starts.begin(), sliced.starts.end(), sliced.starts.begin());
  const Index entries = sliced.starts.back();
  const auto fits = [&](Index entry_bytes) {
    return static_cast<double>(entry_bytes * entries + 6 * own.rows) <= most_bytes;
  };
  if (columns <= kMostCodedColumns) sliced.values = sampled_values(source);
  if (!fits(sliced.values.empty() ? 8 : 4)) return std::nullopt;
  sliced.words.resize(entries);
  sliced.diagonal.resize(sliced.slices() * kSliceRows);
  sliced.coded = !sliced.values.empty() && fill_coded(device, source, sliced);
  if (sliced.coded) return sliced;
  if (!fits(8)) return std::nullopt;
  sliced.values.resize(entries);
  device.for_ranges(sliced.slices(), kRowGrain / kSliceRows, [&](Range slices, int /*worker*/) {
    fill_slices(source, slices, sliced, [&](Index at, Index column, float value) {
      sliced.words[at] = static_cast<std::uint32_t>(column);
      sliced.values[at] = value;
    });
  });
  return sliced;
}

}  // namespace trivet::eigen
