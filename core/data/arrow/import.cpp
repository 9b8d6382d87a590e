#include "core/data/arrow/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/data/arrow/chunk.hpp"
#include "core/data/numbers.hpp"
#include "core/data/text_column.hpp"

namespace trivet::arrow {
namespace {

using core::Value;
using files::FrameColumn;
using Chunks = std::vector<Chunk>;

Index size_of(const Chunks& chunks) {
  Index size = 0;
  for (const Chunk& chunk : chunks) size += chunk.size();
  return size;
}

class ArrowStrings : public files::Strings {
 public:
  explicit ArrowStrings(Chunks chunks) : chunks_(std::move(chunks)) {}

  void visit(Index first, Index step, const std::function<void(std::string_view)>& use) const override {
    std::string scratch;
    for (const Chunk& chunk : chunks_) {
      for (; first < chunk.size(); first += step) use(chunk.spell(first, scratch));
      first -= chunk.size();
    }
  }

  [[nodiscard]] core::TableColumn coded() const override {
    if (!chunks_.empty() && chunks_.front().type().kind == Kind::kDictionary) return recoded();
    files::TextCoder coder(size_of(chunks_));
    std::string scratch;
    for (const Chunk& chunk : chunks_) {
      const bool plain = chunk.type().kind == Kind::kString && !chunk.has_nulls();
      for (Index i = 0; i < chunk.size(); ++i) coder.add(plain ? chunk.bytes(i) : chunk.spell(i, scratch));
    }
    return std::move(coder).finish();
  }

 private:
  // Each chunk has a dictionary of its own, of which only the values in use are spelt.
  [[nodiscard]] core::TableColumn recoded() const {
    constexpr Index kUnseen = -2;
    const Value codes = Value::vector(TRIVET_INT64, size_of(chunks_));
    Index* to = codes.cells<Index>().data();
    std::vector<std::string> texts;
    std::string scratch;
    for (const Chunk& chunk : chunks_) {
      const Chunk values = chunk.items();
      std::vector<Index> code_of(values.size(), kUnseen);
      for (Index i = 0; i < chunk.size(); ++i, ++to) {
        *to = chunk.is_null(i) ? -1 : code_of.at(chunk.integer(i));
        if (*to != kUnseen) continue;
        const std::string& text = texts.emplace_back(values.spell(chunk.integer(i), scratch));
        *to = code_of[chunk.integer(i)] = text.empty() ? -1 : std::ssize(texts) - 1;
      }
    }
    return files::text_column(codes.data, codes.rows, std::move(texts));
  }

  Chunks chunks_;
};

// Nothing, if int64 is asked for and cannot hold them.
template <class T>
std::optional<Value> numbers_as(const Chunks& chunks) {
  const core::Storage shared = chunks.size() == 1 ? chunks.front().share(kDtype<T>) : nullptr;
  Value numbers = Value::vector(kDtype<T>, shared ? 0 : size_of(chunks));
  if (shared) {
    numbers.rows = chunks.front().size();
    numbers.data = shared;
    return numbers;
  }
  T* to = numbers.cells<T>().data();
  for (const Chunk& chunk : chunks) {
    if constexpr (std::is_integral_v<T>) {
      if (chunk.has_nulls() || !chunk.copy(to)) return std::nullopt;
    } else {
      chunk.copy(to);
    }
    to += chunk.size();
  }
  return numbers;
}

Value floats_of(const Type& type, const Chunks& chunks) {
  return *(type.kind == Kind::kFloat && type.width <= 4 ? numbers_as<float> : numbers_as<double>)(chunks);
}

bool has_long_numbers(const Value& numbers) {
  return std::ranges::any_of(numbers.cells<double>(),
                             [](double number) { return std::abs(number) >= files::kFirstInexact; });
}

void set_numbers(FrameColumn& column, const Type& type, const Chunks& chunks) {
  const bool whole = type.kind == Kind::kInteger && type.scale == 0;
  column.truths = type.kind == Kind::kTruth;
  if (whole) column.numbers = numbers_as<Index>(chunks);
  const bool exact = column.numbers.has_value();
  if (!exact) column.numbers = floats_of(type, chunks);
  if (exact || !whole || !has_long_numbers(*column.numbers)) column.strings.reset();
}

// Categories that are numbers are rare, so they take the way through their text.
void set_numbered_categories(FrameColumn& column, const Type& values, Index rows) {
  const core::TableColumn coded = column.strings->coded();
  std::vector<double> numbers;
  for (const std::string& text : *coded.dictionary)
    numbers.push_back(files::read_truth(text).value_or(files::read_number(text, {}).value_or(NAN)));
  Value cells = Value::vector(TRIVET_FLOAT64, rows);
  std::transform(coded.cells<Index>(), coded.cells<Index>() + rows, cells.cells<double>().begin(),
                 [&](Index code) { return code < 0 ? NAN : numbers[code]; });
  if (has_long_numbers(cells)) return;
  column.truths = values.kind == Kind::kTruth;
  const auto is_whole = [](double number) { return number == std::floor(number); };
  column.numbers = cells;
  if (values.kind != Kind::kInteger || !std::ranges::all_of(cells.cells<double>(), is_whole)) return;
  column.numbers = Value::vector(TRIVET_INT64, rows);
  std::ranges::copy(cells.cells<double>(), column.numbers->cells<Index>().begin());
}

// The items of these lists, in as few chunks as hold them. Adds each list's length to `lengths`.
Chunks items_of(const Chunks& lists, std::vector<Index>& lengths) {
  Chunks runs;
  for (const Chunk& chunk : lists) {
    const Chunk items = chunk.items();
    Index begin = 0;
    Index end = 0;
    const auto end_run = [&] {
      if (end > begin) runs.push_back(items.slice(begin, end - begin));
    };
    for (Index i = 0; i < chunk.size(); ++i) {
      const auto [first, length] = chunk.is_null(i) ? std::pair(end, Index{0}) : chunk.list(i);
      if (first != end) {
        end_run();
        begin = first;
      }
      end = first + length;
      lengths.push_back(length);
    }
    end_run();
  }
  return runs;
}

const Type& innermost(const Type& type) {
  return type.kind == Kind::kList ? innermost(type.children.front()) : type;
}

// Lists of lists, such as images, are laid end to end.
void set_lists(FrameColumn& column, const Type& type, const Chunks& chunks) {
  std::vector<Index> lengths;
  Chunks items = items_of(chunks, lengths);
  for (const Type* inner = &type.children.front(); inner->kind == Kind::kList;
       inner = &inner->children.front()) {
    std::vector<Index> inner_lengths;
    items = items_of(items, inner_lengths);
    auto next = inner_lengths.begin();
    for (Index& length : lengths) {
      const auto first = std::exchange(next, next + length);
      length = std::accumulate(first, next, Index{0});
    }
  }
  files::set_vectors(column, lengths, floats_of(innermost(type), items));
}

// A struct within a row gives the columns NAME.FIELD.
void add_columns(files::Frame& frame, const std::string& name, const Type& type, const Chunks& chunks) {
  if (type.kind == Kind::kStruct) {
    for (Index index = 0; index < std::ssize(type.children); ++index) {
      const Type& field = type.children[index];
      Chunks fields;
      for (const Chunk& chunk : chunks) fields.push_back(chunk.field(index));
      add_columns(frame, name.empty() ? field.name : name + "." + field.name, field, fields);
    }
    return;
  }
  FrameColumn& column = frame.columns.emplace_back(FrameColumn{.name = name});
  if (type.kind == Kind::kNull) return;
  if (type.kind == Kind::kOther) {
    column.fault = "is a union, is run-end encoded, or has another Arrow type that is not read";
    return;
  }
  column.strings = std::make_shared<ArrowStrings>(chunks);
  if (type.is_number()) return set_numbers(column, type, chunks);
  if (innermost(type).is_number()) return set_lists(column, type, chunks);
  column.categorical = type.kind != Kind::kString;
  if (type.kind == Kind::kDictionary && type.children.front().is_number())
    set_numbered_categories(column, type.children.front(), frame.rows);
}

// What the columns of one import point into.
struct Batches {
  explicit Batches(const ArrowSchema& schema) : type(schema) {}
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;
  ~Batches() {
    for (ArrowArray& array : arrays) array.release(&array);
  }

  Type type;
  std::vector<ArrowArray> arrays;
};

files::Frame frame_of(const std::shared_ptr<Batches>& batches) {
  const Type& type = batches->type;
  Chunks chunks;
  for (const ArrowArray& array : batches->arrays) {
    if (array.length > 0) chunks.emplace_back(type, array, batches);
  }
  files::Frame frame;
  frame.rows = size_of(chunks);
  frame.lone = type.kind != Kind::kStruct;
  add_columns(frame, frame.lone ? type.name : "", type, chunks);
  return frame;
}

}  // namespace

files::Frame import_stream(ArrowArrayStream& stream) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* cause = stream.get_last_error(&stream);
    throw BadInput(
        fmt::format("its Arrow stream failed: {}", cause != nullptr ? cause : "it gives no cause."));
  };
  ArrowSchema schema{};
  check(stream.get_schema(&stream, &schema));
  const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> releasing(&schema, schema.release);
  const auto batches = std::make_shared<Batches>(schema);
  while (true) {
    ArrowArray array{};
    check(stream.get_next(&stream, &array));
    if (array.release == nullptr) return frame_of(batches);
    batches->arrays.push_back(array);
  }
}

files::Frame import_array(const ArrowSchema& schema, ArrowArray& array) {
  const auto batches = std::make_shared<Batches>(schema);
  batches->arrays.push_back(array);
  array.release = nullptr;  // which marks it as moved
  return frame_of(batches);
}

}  // namespace trivet::arrow
