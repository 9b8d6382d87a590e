// Assembles the panels of a left-looking supernodal factorisation L S L', where S is a diagonal of signs:
//
//   panel = the matrix's columns - the sum of L(source) S L(source)' over the earlier panels that reach them
//
// So nothing but the factor is stored, and threads never write to the same cells.
#pragma once

#include "plugins/lib/linalg/dense/product.hpp"
#include "plugins/lib/linalg/factor/layout.hpp"

namespace trivet::linalg {

// Rows of a product that pass through a worker's room at once.
inline constexpr Index kBatchRows = 48;

// One term of a sum of matrices.
struct ScaledMatrix {
  Csr matrix;
  double factor = 1;
};

// The numbers of a panel, row after row. For its diagonal block D, the first `width` rows hold a W that makes
// the leading `pivots` rows and columns of W'DW signs. The rest hold the rows below D times W: those of L.
template <class T>
struct FactorPanel {
  T* cells = nullptr;
  std::int32_t width = 0;                 // the layout's, and one for each pivot that a child has delayed
  std::int32_t pivots = 0;                // the other columns are delayed
  std::int32_t positive = 0;              // these pivots come first
  const std::int32_t* columns = nullptr;  // null if they are just the layout's

  [[nodiscard]] T* below(Index row) const { return cells + (width + row) * width; }
};

// Some rows of one panel, counted as in the layout.
template <class T>
struct PanelRows {
  std::int32_t panel = 0;
  Range rows;
  T* cells = nullptr;  // of the whole panel
  Index width = 0;     // as in FactorPanel
};

// Cuts one of `panels` independent panels, so that every worker has a share. A piece stays in the
// second-level cache, and the first holds the whole diagonal block.
template <class T>
void add_pieces(PanelRows<T> whole, Index panels, int workers, std::vector<PanelRows<T>>& pieces) {
  const Index parts = (2 * workers + panels - 1) / panels;
  const Index height = whole.rows.end;
  const Index rows = std::clamp<Index>((height + parts - 1) / parts, 2 * kPanelWidth, 1024);
  for (Index row = 0; row < height; row += rows) {
    whole.rows = {row, std::min(row + rows, height)};
    pieces.push_back(whole);
  }
}

// Once a panel is done. Narrow panels are too many to report each.
inline void report_progress(const Call& call, const SupernodalLayout& layout, std::int32_t panel) {
  constexpr int kPanelsBetweenReports = 256;
  if (layout.panels[panel].width == kPanelWidth || panel % kPanelsBetweenReports == 0)
    call.progress("factoring", 0);
}

// One worker's room. Only the lower triangle of a diagonal block is assembled.
template <class T>
class Assembler {
 public:
  explicit Assembler(const SupernodalLayout& layout) : layout_(layout) {}

  // The other functions work on these rows.
  void select(const PanelRows<T>& target);
  void clear();
  // Adds diag(scales) matrix diag(scales).
  void add(const ScaledMatrix& term, std::span<const double> scales);
  void subtract(const Update& update, const FactorPanel<T>& source);

  // The selected ones among some ascending rows of L, and the cells of one of those.
  [[nodiscard]] Range selected(std::span<const std::int32_t> rows) const;
  [[nodiscard]] T* cells_of(std::int32_t row) const { return target_.cells + local_[row] * target_.width; }

 private:
  void subtract_scattered(const Product<T>& product, std::span<const std::int32_t> columns);

  const SupernodalLayout& layout_;
  PanelRows<T> target_;
  Range span_;                     // of the rows of L that are selected
  RawVector<std::int32_t> local_;  // for such a row, where it stands in the panel
  std::vector<std::int32_t> targets_;
  RawVector<T> transposed_, batch_;
};

extern template class Assembler<float>;
extern template class Assembler<double>;

}  // namespace trivet::linalg
