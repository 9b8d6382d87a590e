#include "core/formats/write.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/csr.hpp"
#include "core/formats/delimited/delimited_text.hpp"
#include "core/formats/delimited/write_delimited.hpp"
#include "core/formats/matrix_market.hpp"
#include "core/formats/npy.hpp"
#include "core/formats/npz.hpp"

namespace trivet::files {
namespace {

using core::Value;

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view what) {
  throw BadInput(fmt::format("{}: {}.", printable(path.string()), what));
}

std::string default_name(const Block& block, const Value& value, Index column) {
  if (block.table != nullptr)
    return block.table->columns[column].row_names ? "" : block.table->column_name(column);
  if (value.kind == TRIVET_TABLE) return value.table[column].name;
  if (!value.column_names.empty()) return value.column_names[column];
  return value.kind == TRIVET_VECTOR ? block.stem : fmt::format("{}_{}", block.stem, column);
}

// Gives a frame's columns of text their codes, which are made only on demand.
void code_texts(Part& part, Format format, const Control& control) {
  for (const Index column : part.columns) {
    const bool words = part.table->columns[column].has_text();
    if (part.table->is_spelt(column) && (words || format != Format::kNpy))
      part.value.table[column] = part.table->column_as_text(column, control);
  }
}

Part part_of(const Block& block, Format format, const Control& control) {
  Part part{block.table != nullptr ? block.table->cells : block.value,
            block.table,
            block.table != nullptr ? dynamic_cast<const DelimitedText*>(block.table->text.get()) : nullptr,
            block.columns,
            block.rows.get(),
            block.names,
            block.negative_is_gap};
  Value& value = part.value;
  if (value.kind == TRIVET_CONDENSED) {
    value = {.kind = TRIVET_VECTOR,
             .dtype = value.dtype,
             .rows = value.cell_count(),
             .columns = 1,
             .data = value.data,
             .row_stride = value.row_stride,
             .column_stride = 1};
  }
  if (part.columns.empty()) {
    part.columns.resize(value.columns);
    std::iota(part.columns.begin(), part.columns.end(), 0);
  }
  for (std::size_t i = part.names.size(); i < part.columns.size(); ++i) {
    part.names.push_back(default_name(block, value, part.columns[i]));
  }
  part.names.resize(part.columns.size());
  if (part.table != nullptr && value.kind == TRIVET_TABLE) code_texts(part, format, control);
  return part;
}

std::string lines_of(std::string_view mark, std::span<const std::string> remarks) {
  std::string lines;
  for (const std::string& remark : remarks) lines.append(mark).append(remark) += '\n';
  return lines;
}

template <class Number>
Number npy_cell(const Part& part, Index row, Index column) {
  if constexpr (std::is_integral_v<Number>) {
    return row < 0 ? -1 : part.integer(row, column);
  } else {
    if (row < 0) return std::nan("");
    const double number = part.value(row, column);
    return part.negative_is_gap && number < 0 && part.is_integer(column) ? std::nan("") : number;
  }
}

template <class Number>
void write_npy_cells(OutputFile& file, std::span<const Part> parts, Index columns, const Control& control) {
  const Index row_bytes = columns * Index{sizeof(Number)};
  write_rows(file, parts.front().row_count(), row_bytes, control,
             [&](Index begin, Index end, std::string& bytes) {
               bytes.resize((end - begin) * row_bytes);
               char* to = bytes.data();
               for (Index row = begin; row < end; ++row) {
                 for (const Part& part : parts) {
                   const Index source = part.source_row(row);
                   for (const Index column : part.columns) {
                     const auto number = npy_cell<Number>(part, source, column);
                     std::memcpy(std::exchange(to, to + sizeof number), &number, sizeof number);
                   }
                 }
               }
             });
}

void write_npy(OutputFile& file, std::span<const Part> parts, const Control& control) {
  Index columns = 0;
  bool integers = true;
  for (const Part& part : parts) {
    for (std::size_t i = 0; i < part.columns.size(); ++i, ++columns) {
      const bool typed_text = part.typed != nullptr && part.table->columns[part.columns[i]].has_text();
      if (typed_text || part.is_text(part.columns[i])) {
        refuse(file.path(),
               fmt::format("{} holds text, which .npy cannot. Write .csv", excerpt(part.names[i])));
      }
      integers = integers && part.is_integer(part.columns[i]);
    }
  }
  if (columns == 0) integers = parts.front().value.dtype == TRIVET_INT64;
  const trivet_kind kind = parts.front().value.kind;
  const bool vector = columns == 1 && (kind == TRIVET_VECTOR || kind == TRIVET_TABLE);
  const std::array shape{parts.front().row_count(), columns};
  file.write(npy_header(integers ? "<i8" : "<f8", std::span(shape).first(vector ? 1 : 2)));
  (integers ? write_npy_cells<Index> : write_npy_cells<double>)(file, parts, columns, control);
}

// If the matrix equals its transpose, the number of its entries on and below the diagonal.
std::optional<Index> symmetric_entries(const Value& matrix, Index row_bytes, const Control& control) {
  const auto offsets = row_offsets(matrix);
  const auto values = matrix.cells<double>();
  std::atomic<bool> mirrored = matrix.rows == matrix.columns;
  std::atomic<Index> lower = 0;
  std::atomic<Index> surplus = 0;  // of the entries below the diagonal over those above
  for_each_range(control, matrix.rows, row_bytes, [&](Index begin, Index end) {
    Index below = 0;
    Index above = 0;
    for (Index row = begin; row < end && mirrored; ++row) {
      for (Index at = offsets[row]; at < offsets[row + 1]; ++at) {
        const Index column = column_indices(matrix)[at];
        above += column > row ? 1 : 0;
        if (column >= row) continue;
        ++below;
        const double* twin = find_entry(matrix, column, row);
        if (twin == nullptr || *twin != values[at]) mirrored = false;
      }
    }
    lower += offsets[end] - offsets[begin] - above;
    surplus += below - above;
  });
  return mirrored && surplus == 0 ? std::optional(lower.load()) : std::nullopt;
}

void write_matrix_market(OutputFile& file, const Value& matrix, std::span<const std::string> remarks,
                         const Control& control) {
  const Index row_bytes = Index{sizeof(Entry)} * (1 + matrix.entries / std::max<Index>(matrix.rows, 1));
  const auto lower = symmetric_entries(matrix, row_bytes, control);
  file.write(fmt::format("%%MatrixMarket matrix coordinate real {}\n{}{} {} {}\n",
                         lower ? "symmetric" : "general", lines_of(kMatrixMarketRemark, remarks), matrix.rows,
                         matrix.columns, lower.value_or(matrix.entries)));
  const auto offsets = row_offsets(matrix);
  const auto values = matrix.cells<double>();
  write_rows(file, matrix.rows, row_bytes, control, [&](Index begin, Index end, std::string& text) {
    for (Index row = begin; row < end; ++row) {
      const std::string lead = std::to_string(row + 1) + ' ';
      for (Index at = offsets[row]; at < offsets[row + 1]; ++at) {
        const Index column = column_indices(matrix)[at];
        if (lower && column > row) break;
        text += lead;
        append_number(text, column + 1);
        text += ' ';
        append_number(text, values[at]);
        text += '\n';
      }
    }
  });
}

}  // namespace

Format format_of(const std::filesystem::path& path) {
  const std::string ending = lowercase(path.extension().string());
  std::error_code ignored;
  if (ending == ".csv" || path == kStandardOutput ||
      (ending.empty() && std::filesystem::is_other(path, ignored))) {
    return Format::kCsv;
  }
  if (ending == ".tsv") return Format::kTsv;
  if (ending == ".npy") return Format::kNpy;
  if (ending == ".mtx") return Format::kMatrixMarket;
  if (ending == ".npz") return Format::kNpz;
  refuse(path, "the name does not say which format to write. End it in .csv, .tsv, .npy, .mtx or .npz");
}

void write(OutputFile& file, std::span<const Block> blocks, const Control& control) {
  const Format format = format_of(file.path());
  const bool sparse = std::any_of(blocks.begin(), blocks.end(), [](const Block& block) {
    return block.table == nullptr && block.value.kind == TRIVET_SPARSE;
  });
  if (blocks.empty()) refuse(file.path(), "there is nothing to write");
  if (sparse != is_sparse(format) || (sparse && blocks.size() > 1)) {
    refuse(file.path(), sparse ? "a sparse matrix is written alone, to a .mtx or .npz file"
                               : "only a sparse matrix is written as .mtx or .npz. Write .csv or .npy");
  }
  std::vector<std::string> remarks;
  for (const Block& block : blocks) remarks.insert(remarks.end(), block.remarks.begin(), block.remarks.end());
  if (format == Format::kNpz) return write_npz(file, blocks.front().value, remarks, control);
  if (sparse) return write_matrix_market(file, blocks.front().value, remarks, control);
  std::vector<Part> parts;
  for (const Block& block : blocks) {
    parts.push_back(part_of(block, format, control));
    if (parts.back().row_count() != parts.front().row_count()) {
      refuse(file.path(), fmt::format("values of {} and of {} rows cannot stand side by side",
                                      parts.front().row_count(), parts.back().row_count()));
    }
  }
  if (format == Format::kNpy) {
    write_npy(file, parts, control);
    return file.write(lines_of(kRemarkMark, remarks));
  }
  write_delimited(file, parts, format == Format::kTsv ? '\t' : ',', remarks, control);
}

}  // namespace trivet::files
