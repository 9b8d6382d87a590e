#include "core/verify/samples.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace trivet::verify {
namespace {

using core::Value;

constexpr int kClasses = 3;
constexpr Index kStride = 3;  // unlike the ordinary width, which a careless plugin takes for the stride
constexpr Index kRowsBetweenGaps = 7;

template <class T>
core::Storage guarded(const std::vector<T>& cells) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t bytes = cells.size() * sizeof(T);
  const std::size_t readable = (bytes + page - 1) / page * page;
  void* mapped = mmap(nullptr, readable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  char* end = static_cast<char*>(mapped) + readable;
  std::copy(cells.begin(), cells.end(), reinterpret_cast<T*>(end - bytes));
  mprotect(mapped, readable, PROT_READ);
  mprotect(end, page, PROT_NONE);
  return {end - bytes, [=](void* /*cells*/) { munmap(mapped, readable + page); }};
}

core::Storage guarded_as(trivet_dtype dtype, const std::vector<double>& cells) {
  if (dtype == TRIVET_FLOAT32) return guarded(std::vector<float>(cells.begin(), cells.end()));
  if (dtype == TRIVET_INT64) return guarded(std::vector<Index>(cells.begin(), cells.end()));
  return guarded(cells);
}

// Row after row.
std::vector<double> numbers(const Sample& sample, Index columns, int seed) {
  std::minstd_rand random(seed + 1);
  std::uniform_real_distribution<double> draw(1, 80);
  std::vector<double> cells(sample.rows * columns);
  for (Index i = 0; i < std::ssize(cells); ++i)
    cells[i] = sample.equal_rows && i >= columns ? cells[i % columns] : sample.scale * draw(random);
  return cells;
}

// `cells` holds the rows of `shape`, one after the other.
Value laid_out(Value shape, const std::vector<double>& cells, const Sample& sample) {
  const Index width = shape.kind == TRIVET_CONDENSED ? 1 : shape.columns;
  const Index height = width > 0 ? std::ssize(cells) / width : 0;
  shape.row_stride = sample.strided ? kStride : width;
  shape.column_stride = sample.strided ? kStride * height : 1;
  std::vector<double> spread(sample.strided ? kStride * cells.size() : 0);
  for (Index i = 0; sample.strided && i < std::ssize(cells); ++i)
    spread[i / width * shape.row_stride + i % width * shape.column_stride] = cells[i];
  shape.data = guarded_as(shape.dtype, sample.strided ? spread : cells);
  return shape;
}

Value array(trivet_kind kind, Index columns, const Sample& sample, int seed) {
  return laid_out({.kind = kind, .dtype = sample.dtype, .rows = sample.rows, .columns = columns},
                  numbers(sample, columns, seed), sample);
}

core::TableColumn labels(const Sample& sample, bool text, int seed) {
  std::vector<double> classes = numbers({.rows = sample.rows, .equal_rows = sample.equal_rows}, 1, seed);
  for (double& label : classes) label = static_cast<int>(label) % kClasses;
  if (!text) return {"class", sample.dtype, guarded_as(sample.dtype, classes)};
  for (Index row = 0; sample.text_labels && row < sample.rows; row += kRowsBetweenGaps) classes[row] = -1;
  return {"class", TRIVET_INT64, guarded_as(TRIVET_INT64, classes),
          std::make_shared<std::vector<std::string>>(std::vector<std::string>{"a", "b", "c"})};
}

Value table(const Sample& sample, int seed) {
  std::vector<core::TableColumn> columns{labels(sample, true, seed)};
  for (int c = 1; c <= sample.columns; ++c) {
    columns.push_back(
        {"x" + std::to_string(c), sample.dtype, guarded_as(sample.dtype, numbers(sample, 1, seed + c))});
  }
  return Value::table_of(sample.rows, std::move(columns));
}

// Between points of the plane, along the axes.
Value distances(const Sample& sample, int seed) {
  const std::vector<double> xy = numbers(sample, 2, seed);
  std::vector<double> cells(sample.condensed ? sample.rows * (sample.rows - 1) / 2
                                             : sample.rows * sample.rows);
  double* cell = cells.data();
  for (Index a = 0; a < sample.rows; ++a) {
    for (Index b = sample.condensed ? a + 1 : 0; b < sample.rows; ++b)
      *cell++ = std::abs(xy[2 * a] - xy[2 * b]) + std::abs(xy[2 * a + 1] - xy[2 * b + 1]);
  }
  return laid_out({.kind = sample.condensed ? TRIVET_CONDENSED : TRIVET_SQUARE,
                   .dtype = sample.dtype,
                   .rows = sample.rows,
                   .columns = sample.rows},
                  cells, sample);
}

// Tridiagonal, symmetric and diagonally dominant: a path's weights, and also a positive definite matrix.
Value sparse(const Sample& sample, int seed) {
  const std::vector<double> weights = numbers(sample, 1, seed);
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> cells;
  for (Index row = 0; row < sample.rows; ++row) {
    const Index before = std::max<Index>(row - 1, 0);
    for (Index column = before; column < std::min(row + 2, sample.rows); ++column) {
      columns.push_back(static_cast<std::int32_t>(column));
      cells.push_back(column == row ? weights[before] + 2 * weights[row] : weights[std::min(row, column)]);
    }
    offsets.push_back(std::ssize(cells));
  }
  return {.kind = TRIVET_SPARSE,
          .rows = sample.rows,
          .columns = sample.rows,
          .data = guarded(cells),
          .entries = std::ssize(cells),
          .row_offsets = guarded(offsets),
          .column_indices = guarded(columns)};
}

// One cluster takes the leaves one by one.
Value tree(const Sample& sample, int seed) {
  std::vector<double> heights = numbers(sample, 1, seed);
  std::ranges::sort(heights, [](double a, double b) { return std::abs(a) < std::abs(b); });
  std::vector<double> cells;
  for (Index leaf = 1; leaf < sample.rows; ++leaf) {
    const Index cluster = leaf == 1 ? 0 : sample.rows + leaf - 2;
    cells.insert(cells.end(), {static_cast<double>(cluster), static_cast<double>(leaf), heights[leaf],
                               static_cast<double>(leaf + 1)});
  }
  return laid_out({.rows = std::ssize(cells) / 4, .columns = 4}, cells, sample);
}

}  // namespace

Value sample_value(trivet_form form, const Sample& sample, int seed) {
  switch (form) {
    case TRIVET_FORM_COLUMN:
      return array(TRIVET_VECTOR, 1, sample, seed);
    case TRIVET_FORM_LABELS:
      return Value::table_of(sample.rows, {labels(sample, sample.text_labels, seed)});
    case TRIVET_FORM_TABLE:
      return table(sample, seed);
    case TRIVET_FORM_DISTANCES:
      return distances(sample, seed);
    case TRIVET_FORM_SPARSE:
      return sparse(sample, seed);
    case TRIVET_FORM_TREE:
      return tree(sample, seed);
    default:
      return array(TRIVET_MATRIX, sample.columns, sample, seed);
  }
}

}  // namespace trivet::verify
