#include "core/formats/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/gather.hpp"
#include "core/data/half.hpp"
#include "core/data/numbers.hpp"
#include "core/data/text_column.hpp"

namespace trivet::files {
namespace {

static_assert(std::endian::native == std::endian::little);

// An array as a table.
struct Header : NpyArray {
  Index rows = 0;
  Index columns = 1;
};

[[noreturn]] void refuse(const std::string& file, std::string_view what) {
  throw BadInput(fmt::format("{}: {}.", file, what));
}

// The header is a Python dictionary. This is the text from the value of `key` on.
std::string_view value_of(const std::string& file, std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) refuse(file, fmt::format("the .npy header has no '{}'", key));
  return trimmed(dictionary.substr(colon + 1));
}

void read_type(const std::string& file, std::string_view value, NpyArray& array) {
  if (value.starts_with('['))
    refuse(file, "this is a structured array. Save its fields as a plain array or as CSV");
  std::string_view type = value.substr(std::min<std::size_t>(1, value.size()));
  type = type.substr(0, type.find_first_of("'\""));
  array.swapped = type.starts_with('>');
  array.type = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
}

std::vector<Index> read_shape(const std::string& file, std::string_view value) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) refuse(file, "the .npy header is damaged");
  std::vector<Index> shape;
  constexpr std::string_view kBetween = " ,L";  // Python 2 wrote 150L
  for (std::size_t at = value.find_first_not_of(kBetween, 1); at < close;) {
    const auto [end, error] = std::from_chars(value.data() + at, value.data() + close, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) refuse(file, "the shape in the .npy header is damaged");
    at = value.find_first_not_of(kBetween, end - value.data());
  }
  return shape;
}

Header as_table(const std::string& file, const NpyArray& array) {
  const std::vector<Index>& shape = array.shape;
  if (shape.empty() || shape.size() > 2) {
    refuse(file,
           fmt::format("the array has {} dimensions, where a table has 1 or 2. Save it with reshape(n, -1)",
                       shape.size()));
  }
  Header header{array, shape.front(), shape.size() == 1 ? 1 : shape.back()};
  if (header.columns == 0) refuse(file, "the array has no columns");
  if (header.columns > kMostColumns)
    refuse(file, fmt::format("the array has {} columns, and the limit is {}", header.columns, kMostColumns));
  return header;
}

template <class From, class To>
[[gnu::always_inline]] inline void convert_run(const char* from, Index stride, Index count, bool swapped,
                                               void* to) {
  for (Index i = 0; i < count; ++i, from += stride) {
    std::array<char, sizeof(From)> bytes{};
    std::memcpy(bytes.data(), from, sizeof(From));
    if (swapped) std::reverse(bytes.begin(), bytes.end());
    From value;
    std::memcpy(&value, bytes.data(), sizeof(From));
    static_cast<To*>(to)[i] = static_cast<To>(value);
  }
}

// The same for cells that lie together, which the compiler then converts several at a time.
template <class From>
void convert_to_doubles(const char* from, Index count, bool swapped, double* to) {
  if (swapped) return convert_run<From, double>(from, sizeof(From), count, true, to);
  convert_run<From, double>(from, sizeof(From), count, false, to);
}

struct Type {
  std::string_view name;
  Index bytes;
  trivet_dtype kept_as;
  void (*convert)(const char* from, Index stride, Index count, bool swapped, void* to);
  void (*to_doubles)(const char* from, Index count, bool swapped, double* to);
};

template <class From, class To>
constexpr Type type(std::string_view name) {
  return {name, sizeof(From), kDtype<To>, convert_run<From, To>, convert_to_doubles<From>};
}

// Each becomes the smallest type that holds it exactly, if any does; `with_unsigned_cells` sees to u8.
constexpr std::array kTypes{
    type<float, float>("f4"),         type<double, double>("f8"),        type<Half, float>("f2"),
    type<long double, double>("f16"), type<std::uint8_t, float>("b1"),   type<std::int8_t, float>("i1"),
    type<std::uint8_t, float>("u1"),  type<std::int16_t, float>("i2"),   type<std::uint16_t, float>("u2"),
    type<std::int32_t, double>("i4"), type<std::uint32_t, double>("u4"), type<Index, Index>("i8"),
    type<std::uint64_t, Index>("u8")};

const Type* find_type(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &Type::name);
  return found == kTypes.end() ? nullptr : found;
}

std::vector<std::string> remarks_after(const std::string& file, const NpyArray& array, const Type& type) {
  std::vector<std::string> remarks;
  for (auto rest = array.cells.substr(array.cell_count() * type.bytes); !rest.empty();) {
    const std::size_t end = rest.find('\n');
    if (!rest.starts_with(kRemarkMark) || end == std::string_view::npos)
      refuse(file, "the file goes on after its array, as when several are saved to one file. Save one");
    remarks.emplace_back(rest.substr(kRemarkMark.size(), end - kRemarkMark.size()));
    rest.remove_prefix(end + 1);
  }
  return remarks;
}

core::Value converted(const Contents& contents, const Header& header, const Type& type,
                      const Control& control) {
  const Index row_bytes = header.columns * core::dtype_bytes(type.kept_as);
  check_memory(static_cast<double>(contents.bytes.size() + header.rows * row_bytes), contents.name, control);
  core::Value cells = new_matrix(type.kept_as, header.rows, header.columns, contents.name, control);
  const Index row_step = type.bytes * (header.by_columns ? 1 : header.columns);
  const Index column_step = type.bytes * (header.by_columns ? header.rows : 1);
  for_each_range(control, header.rows, row_bytes, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      type.convert(header.cells.data() + row * row_step, column_step, header.columns, header.swapped,
                   static_cast<char*>(cells.data.get()) + row * row_bytes);
    }
  });
  return cells;
}

// The digits of unsigned numbers, which are held in the bits of an int64 matrix.
class UnsignedTexts : public CellTexts {
 public:
  explicit UnsignedTexts(core::Value bits) : bits_(std::move(bits)) {}

  [[nodiscard]] std::string cell(Index row, Index column) const override {
    return std::to_string(static_cast<std::uint64_t>(bits_.cells<Index>()[row * bits_.columns + column]));
  }
  void visit(Index column, const Control& /*control*/,
             const std::function<void(std::string_view)>& use) const override {
    for (Index row = 0; row < bits_.rows; ++row) use(cell(row, column));
  }
  [[nodiscard]] core::TableColumn coded(Index column, const Control& control) const override {
    TextCoder coder(bits_.rows);
    visit(column, control, [&](std::string_view text) { coder.add(text); });
    return std::move(coder).finish();
  }

 private:
  core::Value bits_;
};

// Where int64 cannot hold them they become float64, and their digits are kept to tell classes apart.
void with_unsigned_cells(Table& table, const Control& control) {
  const core::Value bits = table.cells;
  if (std::ranges::all_of(bits.cells<Index>(), [](Index cell) { return cell >= 0; })) return;
  table.cells = new_matrix(TRIVET_FLOAT64, bits.rows, bits.columns, table.name, control);
  std::ranges::transform(bits.cells<Index>(), table.cells.cells<double>().begin(),
                         [](Index cell) { return static_cast<double>(static_cast<std::uint64_t>(cell)); });
  table.text = std::make_shared<UnsignedTexts>(bits);
}

// Turns the cells that equal a mark into NaN. Whole numbers have none, so they become float64 if any does.
void mark_gaps(Table& table, const std::vector<std::string>& marks, const Control& control) {
  for (const std::string& mark : marks) {
    const double number = read_number(mark, {}).value_or(NAN);
    if (table.cells.dtype == TRIVET_FLOAT32) {
      std::ranges::replace(table.cells.cells<float>(), static_cast<float>(number), NAN);
      continue;
    }
    if (table.cells.dtype == TRIVET_INT64) {
      const auto equals = [&](Index cell) { return static_cast<double>(cell) == number; };
      if (std::ranges::none_of(table.cells.cells<Index>(), equals)) continue;
      table.cells = table.numbers(core::first_numbers(table.width()), control);
    }
    std::ranges::replace(table.cells.cells<double>(), number, std::nan(""));
  }
}

}  // namespace

Index NpyArray::cell_count() const {
  if (std::ranges::count(shape, 0) > 0) return 0;
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

NpyArray npy_array(const std::string& file, std::string_view bytes) {
  constexpr std::size_t kLengthAt = 8;  // after the magic and two bytes of version
  if (bytes.size() < kLengthAt + 4) refuse(file, "the .npy file is cut short");
  if (!is_npy(bytes)) refuse(file, "this is no .npy file");
  const int version = static_cast<unsigned char>(bytes[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    refuse(file, fmt::format(".npy version {} is not known; 1 to 3 are", version));
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data() + kLengthAt, length_bytes);
  bytes.remove_prefix(kLengthAt + length_bytes);
  if (length > bytes.size()) refuse(file, "the .npy file is cut short within its header");
  const std::string_view dictionary = bytes.substr(0, length);
  NpyArray array{.cells = bytes.substr(length)};
  read_type(file, value_of(file, dictionary, "descr"), array);
  array.shape = read_shape(file, value_of(file, dictionary, "shape"));
  const std::string_view order = value_of(file, dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) refuse(file, "the .npy header is damaged");
  array.by_columns = order.starts_with("True") &&
                     std::ranges::count_if(array.shape, [](Index size) { return size > 1; }) > 1;
  return array;
}

void require_numbers(const std::string& file, const NpyArray& array) {
  if (array.type.starts_with('c')) refuse(file, "the array is complex. Save real numbers");
  if (array.type.starts_with('O'))
    refuse(file,
           "the array holds pickled Python objects, which are never loaded. Save it with astype(float)");
  if (array.type.find_first_of("US") == 0) refuse(file, "the array holds text. Save it as CSV");
  const Type* type = find_type(array.type);
  if (type == nullptr)
    refuse(file, fmt::format("the dtype {} is not a real number type", excerpt(array.type)));
  if (std::ranges::count(array.shape, 0) > 0) return;
  Index rows = std::ssize(array.cells) / type->bytes;
  for (std::size_t axis = 1; axis < array.shape.size(); ++axis) rows /= array.shape[axis];
  const Index claimed = array.shape.empty() ? 1 : array.shape.front();
  if (rows < claimed)
    refuse(file,
           fmt::format("the file is cut short: its header claims {} rows, and it holds {}", claimed, rows));
}

void copy_numbers(const NpyArray& array, Index first, Index count, double* to) {
  const Type& type = *find_type(array.type);
  type.to_doubles(array.cells.data() + first * type.bytes, count, array.swapped, to);
}

Table read_npy(Contents contents, const ReadOptions& options, const Control& control) {
  const Header header = as_table(contents.name, npy_array(contents.name, contents.bytes.view()));
  require_numbers(contents.name, header);
  const Type* type = find_type(header.type);
  const Index offset = header.cells.data() - contents.bytes.data();
  const Column column{.kind = type->name == "b1" ? ColumnKind::kTruths : ColumnKind::kNumbers};
  Table table{.name = contents.name,
              .is_array = true,
              .columns = std::vector(header.columns, column),
              .remarks = remarks_after(contents.name, header, *type)};
  const bool native = type->name == "f4" || type->name == "f8" || type->kept_as == TRIVET_INT64;
  if (native && !header.swapped && !header.by_columns && offset % type->bytes == 0) {
    const auto owner = std::make_shared<Buffer>(std::move(contents.bytes));
    table.cells = {.dtype = type->kept_as,
                   .rows = header.rows,
                   .columns = header.columns,
                   .data = core::Storage(owner, owner->data() + offset),
                   .row_stride = header.columns,
                   .column_stride = 1};
  } else {
    table.cells = converted(contents, header, *type, control);
  }
  if (options.gaps) mark_gaps(table, *options.gaps, control);
  if (type->name == "u8" && table.cells.dtype == TRIVET_INT64) with_unsigned_cells(table, control);
  table.cells.kind = header.shape.size() == 1 ? TRIVET_VECTOR : TRIVET_MATRIX;
  return table;
}

std::string npy_header(std::string_view type, std::span<const Index> shape) {
  const std::string sizes = shape.empty()       ? ""
                            : shape.size() == 1 ? fmt::format("{},", shape[0])
                                                : fmt::format("{}, {}", shape[0], shape[1]);
  std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  // With the 10 bytes before it and a line end, this puts the cells at byte 128.
  constexpr char kLength = 118;
  dictionary.resize(kLength - 1, ' ');
  return fmt::format("{}{}{}\n", kNpyMagic, std::string{'\1', '\0', kLength, '\0'}, dictionary);
}

}  // namespace trivet::files
