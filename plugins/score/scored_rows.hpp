// The rows that `score` counts, those with both a prediction and a true value, read in batches of doubles.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "trivet/device.hpp"
#include "trivet/views.hpp"

namespace trivet::score {

struct ScoredRows {
  Column truth;
  Column predicted;
  // Whether a row of -1 on that side is left out. Otherwise -1 is a value like any other.
  bool omits_true_noise;
  bool omits_predicted_noise;

  // Calls visit(row, true value, predicted value), in order. A text's value is its code.
  template <class Visit>
  void for_each(Range rows, const Visit& visit) const {
    for_batches(rows, [&](const Batch& batch) {
      for (Index i = 0; i < batch.rows.size(); ++i) {
        if (counts(batch, i)) visit(batch.rows.begin + i, batch.actual[i], batch.guessed[i]);
      }
    });
  }

  // The sum of term(true value, predicted value). Pieces are fixed and added in order, so every device
  // gives the same bits.
  template <class Sum, class Term>
  [[nodiscard]] Sum sum(const Device& device, const Term& term) const {
    constexpr Index kRowsPerTask = 1 << 15;
    std::vector<Sum> pieces((truth.rows() + kRowsPerTask - 1) / kRowsPerTask);
    device.for_ranges(truth.rows(), kRowsPerTask, [&](Range rows, int /*worker*/) {
      Sum piece{};
      for_batches(rows, [&](const Batch& batch) {
        Sum part{};
        for (Index i = 0; i < batch.rows.size(); ++i) {
          if (counts(batch, i)) part += term(batch.actual[i], batch.guessed[i]);
        }
        piece += part;
      });
      pieces[rows.begin / kRowsPerTask] = piece;
    });
    return std::accumulate(pieces.begin(), pieces.end(), Sum{});
  }

 private:
  static constexpr Index kBatch = 512;
  struct Batch {
    Range rows;
    std::array<double, kBatch> actual;
    std::array<double, kBatch> guessed;
  };

  static bool counts(const Batch& batch, Index i) {
    return !std::isunordered(batch.actual[i], batch.guessed[i]);
  }

  template <class Use>
  void for_batches(Range rows, const Use& use) const {
    Batch batch{};
    for (Index first = rows.begin; first < rows.end; first += kBatch) {
      batch.rows = {first, std::min(rows.end, first + kBatch)};
      read(truth, omits_true_noise, batch.rows, batch.actual.data());
      read(predicted, omits_predicted_noise, batch.rows, batch.guessed.data());
      use(batch);
    }
  }

  // A gap, whose code in a text is -1, and noise that is left out both become NaN.
  static void read(const Column& column, bool omits_noise, Range rows, double* out) {
    const auto copy = [&](auto cells) {
      std::ranges::transform(cells.subspan(rows.begin, rows.size()), out,
                             [](auto x) { return static_cast<double>(x); });
    };
    if (column.dtype() == TRIVET_FLOAT64) copy(column.cells<double>());
    if (column.dtype() == TRIVET_FLOAT32) copy(column.cells<float>());
    if (column.dtype() == TRIVET_INT64) copy(column.cells<Index>());
    if (column.is_text() || omits_noise) std::replace(out, out + rows.size(), -1.0, std::nan(""));
  }
};

}  // namespace trivet::score
