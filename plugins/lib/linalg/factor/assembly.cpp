#include "plugins/lib/linalg/factor/assembly.hpp"

#include <algorithm>

namespace trivet::linalg {

// The rows of delayed pivots stand between the layout's diagonal block and the rows below it.
template <class T>
void Assembler<T>::select(const PanelRows<T>& target) {
  target_ = target;
  const Panel& panel = layout_.panels[target.panel];
  const auto rows = layout_.rows_of(panel);
  const Index delayed = target.width - panel.width;
  local_.resize(layout_.order.size());
  batch_.resize(kBatchRows * kPanelWidth + kReadAhead);
  for (Index i = target.rows.begin; i < target.rows.end; ++i) {
    local_[rows[i]] = static_cast<std::int32_t>(i < panel.width ? i : i + delayed);
  }
  span_ = {rows[target.rows.begin], rows[target.rows.end - 1] + 1};
}

template <class T>
void Assembler<T>::clear() {
  const Index delayed = target_.width - layout_.panels[target_.panel].width;
  const Index first = target_.rows.begin > 0 ? target_.rows.begin + delayed : 0;
  std::fill_n(target_.cells + first * target_.width, (target_.rows.end + delayed - first) * target_.width,
              T{0});
}

template <class T>
void Assembler<T>::add(const ScaledMatrix& term, std::span<const double> scales) {
  const Panel& panel = layout_.panels[target_.panel];
  const Csr& matrix = term.matrix;
  for (Index j = 0; j < panel.width; ++j) {
    const std::int32_t original = layout_.order[panel.first + j];
    const double scale = term.factor * scales[original];
    const Index least = std::max(span_.begin, panel.first + j);
    for (Index at = matrix.offsets[original]; at < matrix.offsets[original + 1]; ++at) {
      const std::int32_t row = layout_.place[matrix.columns[at]];
      if (row < least || row >= span_.end) continue;
      cells_of(row)[j] += static_cast<T>(matrix.values[at] * scale * scales[matrix.columns[at]]);
    }
  }
}

template <class T>
Range Assembler<T>::selected(std::span<const std::int32_t> rows) const {
  const auto from = std::lower_bound(rows.begin(), rows.end(), span_.begin);
  return {from - rows.begin(), std::lower_bound(from, rows.end(), span_.end) - rows.begin()};
}

// panel -= source[selected rows] S source[rows that are the panel's columns]'.
template <class T>
void Assembler<T>::subtract(const Update& update, const FactorPanel<T>& source) {
  const Panel& shape = layout_.panels[update.source];
  const auto rows = layout_.rows_of(shape).subspan(update.begin);
  const Range range = selected(rows);
  const Index depth = source.pivots;
  if (range.size() == 0 || depth == 0) return;
  targets_.resize(range.size());
  std::ranges::transform(rows.subspan(range.begin, range.size()), targets_.begin(),
                         [&](std::int32_t row) { return local_[row]; });

  // Scattering a cell costs as much as about 24 multiplications. So where few columns between them are left
  // out, it is cheaper to multiply zeros for those and write straight into the panel.
  constexpr Index kScatterCost = 24;
  const auto columns = rows.first(update.end - update.begin);
  const Index reach = columns.back() - columns.front() + 1;
  const bool direct = (reach - std::ssize(columns)) * depth <= kScatterCost * std::ssize(columns);
  const Index width = direct ? reach : std::ssize(columns);
  const Index step = (width + 15) / 16 * 16;
  if (depth * step + kReadAhead > std::ssize(transposed_)) {
    transposed_.resize(std::max<Index>(depth, kPanelWidth) * kPanelWidth + kReadAhead);
  }
  if (width > std::ssize(columns)) std::fill_n(transposed_.data(), depth * step, T{0});
  const T* const first_row = source.below(update.begin - shape.width);
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const T* cells = first_row + j * source.width;
    T* column = &transposed_[direct ? columns[j] - columns.front() : j];
    for (Index k = 0; k < source.positive; ++k) column[k * step] = cells[k];
    for (Index k = source.positive; k < depth; ++k) column[k * step] = -cells[k];
  }
  const Index first_column = columns.front() - layout_.panels[target_.panel].first;
  const Product<T> product{range.size(),
                           width,
                           depth,
                           {first_row + range.begin * source.width, source.width},
                           {transposed_.data(), step},
                           {target_.cells + first_column, target_.width, targets_.data()},
                           Store::kSubtract,
                           kPrefetchCells};
  if (direct) {
    multiply(product);
  } else {
    subtract_scattered(product, columns);
  }
}

// As `product`, but its column j goes to column columns[j] - columns[0].
template <class T>
void Assembler<T>::subtract_scattered(const Product<T>& product, std::span<const std::int32_t> columns) {
  for (Index first = 0; first < product.rows; first += kBatchRows) {
    const Index count = std::min(kBatchRows, product.rows - first);
    multiply(Product<T>{count,
                        product.columns,
                        product.depth,
                        {product.a.data + first * product.a.row_step, product.a.row_step},
                        product.b,
                        {batch_.data(), product.b.step},
                        Store::kAssign,
                        product.prefetch});
    for (Index i = 0; i < count; ++i) {
      T* __restrict target = product.c.row(first + i);
      const T* terms = &batch_[i * product.b.step];
      for (Index j = 0; j < product.columns; ++j) target[columns[j] - columns.front()] -= terms[j];
    }
  }
}

template class Assembler<float>;
template class Assembler<double>;

}  // namespace trivet::linalg
