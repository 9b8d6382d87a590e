#include "core/data/arrow/chunk.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>

#include "core/base/text.hpp"
#include "core/data/half.hpp"
#include "core/data/numbers.hpp"

namespace trivet::arrow {
namespace {

// Producers should align their buffers, but need not.
template <class T>
T load(const void* cells, Index i = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(cells) + i * Index{sizeof(T)}, sizeof(T));
  return value;
}

bool bit(const void* bits, Index i) { return ((load<std::uint8_t>(bits, i / 8) >> (i % 8)) & 1) != 0; }

Index offset_in(const void* offsets, Index width, Index i) {
  return width == 4 ? load<std::int32_t>(offsets, i) : load<Index>(offsets, i);
}

// The numbers after the colon of a format such as "d:12,5".
std::vector<int> arguments_of(std::string_view format) {
  std::vector<int> numbers;
  for (const char* at = format.data() + format.find(':'); at < format.end();)
    at = std::from_chars(at + 1, format.end(), numbers.emplace_back()).ptr;
  return numbers;
}

void read_temporal_format(std::string_view format, Type& type) {
  const char unit = format[2];
  if (format[1] == 'i') {  // intervals, of months, days and nanoseconds
    type.kind = Kind::kBytes;
    type.width = unit == 'M' ? 4 : unit == 'D' ? 8 : 16;
    return;
  }
  type.kind = format[1] == 'd' ? Kind::kDate : format[1] == 's' ? Kind::kTimestamp : Kind::kTime;
  type.width = format == "tdD" || format == "tts" || format == "ttm" ? 4 : 8;
  type.scale = unit == 'm' ? 3 : unit == 'u' ? 6 : unit == 'n' ? 9 : 0;
  type.zoned = format.size() > 4;
}

// The decimal digits of a little-endian whole number of any length, divided by 10^scale.
std::string spell_integer(std::string_view bytes, bool is_signed, int scale) {
  std::vector<std::uint8_t> rest(bytes.begin(), bytes.end());
  const bool negative = is_signed && rest.back() >= 0x80;
  for (unsigned carry = 1, i = 0; negative && i < rest.size(); ++i, carry >>= 8)
    rest[i] = carry += static_cast<std::uint8_t>(~rest[i]);
  std::string text(std::max(-scale, 0), '0');
  for (int digits = 0; !rest.empty() || digits <= scale; ++digits) {
    unsigned remainder = 0;
    for (auto byte = rest.rbegin(); byte != rest.rend(); ++byte, remainder %= 10)
      *byte = (remainder = remainder * 256 + *byte) / 10;
    while (!rest.empty() && rest.back() == 0) rest.pop_back();
    if (digits == scale && scale > 0) text += '.';
    text += static_cast<char>('0' + remainder);
  }
  if (negative) text += '-';
  return {text.rbegin(), text.rend()};
}

// As in ISO 8601.
std::string spell_time(const Type& type, Index count) {
  constexpr Index kSecondsToADay = 86400;
  const Index second = std::llround(std::pow(10, type.scale));
  const Index day = type.kind == Kind::kDate && type.width == 4 ? 1 : kSecondsToADay * second;
  std::string text = type.kind == Kind::kTime && count < 0 ? "-" : "";
  auto ticks = count < 0 ? -static_cast<std::uint64_t>(count) : static_cast<std::uint64_t>(count);
  if (type.kind != Kind::kTime) {
    ticks = (count % day + day) % day;
    const std::chrono::days days(count / day - (count % day < 0 ? 1 : 0));
    const std::chrono::year_month_day date{std::chrono::sys_days(days)};
    text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
    if (type.kind == Kind::kDate) return text;
    text += ' ';
  }
  const std::uint64_t seconds = ticks / second;
  text += fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (ticks % second != 0) text += fmt::format(".{:0{}}", ticks % second, type.scale);
  return type.zoned ? text + "+00:00" : text;
}

std::string spell_bytes(std::string_view bytes) {
  if (files::is_utf8(bytes)) return std::string(bytes);
  std::string text = "0x";
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

// "[a, b]", from the texts that `part(i, scratch)` gives.
template <class Part>
std::string spell_list(Index count, Part part) {
  std::string text = "[";
  std::string scratch;
  for (Index i = 0; i < count; ++i) text.append(i > 0 ? ", " : "").append(part(i, scratch));
  return text + ']';
}

template <class From, class To>
void convert_cells(const char* from, Index count, To* to) {
  for (Index i = 0; i < count; ++i) to[i] = static_cast<To>(load<From>(from, i));
}

}  // namespace

Type::Type(const ArrowSchema& schema) : name(schema.name != nullptr ? schema.name : "") {
  const std::string_view format = schema.format;
  const auto set = [&](Kind to, Index bytes, Layout how = Layout::kFixed) {
    kind = to;
    width = bytes;
    layout = how;
  };
  const auto place_in = [&](std::string_view letters) {
    return format.size() == 1 ? static_cast<int>(letters.find(format.front())) : -1;
  };
  if (const int integer = place_in("cCsSiIlL"); integer >= 0) {
    set(Kind::kInteger, 1 << (integer / 2));
    is_signed = integer % 2 == 0;
  }
  if (const int real = place_in("efg"); real >= 0) set(Kind::kFloat, 2 << real);
  if (const int text = place_in("uUzZ"); text >= 0)
    set(text < 2 ? Kind::kString : Kind::kBytes, 4 << (text % 2), Layout::kOffsets);
  if (format == "_pli128" || format == "_plu128") {  // polars' own
    set(Kind::kInteger, 16);
    is_signed = format == "_pli128";
  }
  if (format.starts_with("d:")) {
    std::vector<int> arguments = arguments_of(format);  // digits, scale, bits
    arguments.resize(3, 128);
    set(Kind::kInteger, arguments[2] / 8);
    scale = arguments[1];
  }
  if (format == "n") kind = Kind::kNull;
  if (format == "b") kind = Kind::kTruth;
  if (format == "+s") kind = Kind::kStruct;
  if (format == "vu" || format == "vz")
    set(format == "vu" ? Kind::kString : Kind::kBytes, 16, Layout::kViews);
  if (format == "+l" || format == "+m" || format == "+L")
    set(Kind::kList, format == "+L" ? 8 : 4, Layout::kOffsets);
  if (format == "+vl" || format == "+vL") set(Kind::kList, format == "+vL" ? 8 : 4, Layout::kViews);
  if (format.starts_with("w:")) set(Kind::kBytes, arguments_of(format).front());
  if (format.starts_with("+w:")) set(Kind::kList, arguments_of(format).front());
  if (format.size() >= 3 && format.front() == 't') read_temporal_format(format, *this);
  for (Index child = 0; child < schema.n_children; ++child) children.emplace_back(*schema.children[child]);
  if (schema.dictionary == nullptr) return;
  kind = Kind::kDictionary;
  children.emplace_back(*schema.dictionary);
}

Chunk::Chunk(const Type& type, const ArrowArray& array, core::Storage owner)
    : type_(&type), array_(&array), owner_(std::move(owner)), first_(array.offset), size_(array.length) {
  const bool has_mask = type.kind != Kind::kNull && type.kind != Kind::kOther;
  if (has_mask && array.null_count != 0 && array.buffers[0] != nullptr)
    masks_.push_back({array.buffers[0], first_});
}

Chunk Chunk::slice(Index first, Index count) const {
  Chunk part = *this;
  part.first_ += first;
  part.size_ = count;
  for (Mask& mask : part.masks_) mask.first += first;
  return part;
}

Chunk Chunk::field(Index index) const {
  Chunk part = Chunk(type_->children[index], *array_->children[index], owner_).slice(first_, size_);
  part.masks_.insert(part.masks_.end(), masks_.begin(), masks_.end());
  return part;
}

Chunk Chunk::items() const {
  const bool coded = type_->kind == Kind::kDictionary;
  return {type_->children.front(), coded ? *array_->dictionary : *array_->children[0], owner_};
}

bool Chunk::is_null(Index i) const {
  return type_->kind == Kind::kNull ||
         std::ranges::any_of(masks_, [i](const Mask& mask) { return !bit(mask.bits, mask.first + i); });
}

bool Chunk::has_nulls() const {
  for (Index i = 0; !masks_.empty() && i < size_; ++i) {
    if (is_null(i)) return true;
  }
  return false;
}

const char* Chunk::cell(Index i) const {
  return static_cast<const char*>(array_->buffers[1]) + (first_ + i) * type_->width;
}

std::pair<Index, Index> Chunk::list(Index i) const {
  const Index width = type_->width;
  if (type_->layout == Layout::kFixed) return {(first_ + i) * width, width};
  const Index begin = offset_in(cell(i), width, 0);
  return {begin, type_->layout == Layout::kViews ? offset_in(array_->buffers[2], width, first_ + i)
                                                 : offset_in(cell(i), width, 1) - begin};
}

std::string_view Chunk::bytes(Index i) const {
  if (type_->layout == Layout::kFixed) return {cell(i), static_cast<std::size_t>(type_->width)};
  if (type_->layout == Layout::kOffsets) {
    const auto [begin, length] = list(i);
    return {static_cast<const char*>(array_->buffers[2]) + begin, static_cast<std::size_t>(length)};
  }
  // A view is a length, then a short text itself, or else its first bytes, its buffer and its place there.
  constexpr std::uint32_t kLongestWithinView = 12;
  const auto length = load<std::uint32_t>(cell(i));
  if (length <= kLongestWithinView) return {cell(i) + sizeof length, length};
  const void* buffer = array_->buffers[2 + load<std::uint32_t>(cell(i), 2)];
  return {static_cast<const char*>(buffer) + load<std::uint32_t>(cell(i), 3), length};
}

Index Chunk::integer(Index i) const {
  const bool is_signed = type_->is_signed;
  if (type_->width == 1) return is_signed ? Index{load<std::int8_t>(cell(i))} : load<std::uint8_t>(cell(i));
  if (type_->width == 2) return is_signed ? Index{load<std::int16_t>(cell(i))} : load<std::uint16_t>(cell(i));
  if (type_->width == 4) return is_signed ? Index{load<std::int32_t>(cell(i))} : load<std::uint32_t>(cell(i));
  return load<Index>(cell(i));
}

bool Chunk::fits_int64(Index i) const {
  const bool negative = integer(i) < 0;
  if (negative && !type_->is_signed) return false;
  for (Index word = 1; word < type_->width / 8; ++word) {
    if (load<Index>(cell(i), word) != (negative ? -1 : 0)) return false;
  }
  return true;
}

// A quotient of two exact float64 is correctly rounded. Any other number is read from its digits, as in a
// file.
double Chunk::wide_number(Index i) const {
  constexpr int kLastExactPower = 22;
  const int scale = type_->scale;
  const auto whole = static_cast<double>(integer(i));
  if (fits_int64(i) &&
      (scale == 0 || (scale > 0 && scale <= kLastExactPower && std::abs(whole) < files::kFirstInexact)))
    return whole / std::pow(10, scale);
  return *files::read_number(spell_integer(bytes(i), type_->is_signed, scale), {});
}

std::string_view Chunk::spell(Index i, std::string& scratch) const {
  if (is_null(i)) return {};
  switch (type_->kind) {
    case Kind::kString:
      return bytes(i);
    case Kind::kBytes:
      return scratch = spell_bytes(bytes(i));
    case Kind::kTruth:
      return bit(array_->buffers[1], first_ + i) ? "True" : "False";
    case Kind::kInteger:
      return scratch = type_->scale == 0 && fits_int64(i)
                           ? std::to_string(integer(i))
                           : spell_integer(bytes(i), type_->is_signed, type_->scale);
    case Kind::kFloat: {
      double number = 0;
      slice(i, 1).copy(&number);
      return scratch = std::isnan(number) ? "" : fmt::format("{}", number);
    }
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTime:
      return scratch = spell_time(*type_, integer(i));
    case Kind::kDictionary:
      return items().spell(integer(i), scratch);
    case Kind::kList:
      return scratch =
                 spell_list(list(i).second, [all = items(), begin = list(i).first](Index k, auto& text) {
                   return all.spell(begin + k, text);
                 });
    case Kind::kStruct:
      return scratch =
                 spell_list(array_->n_children, [&](Index k, auto& text) { return field(k).spell(i, text); });
    default:
      return "?";
  }
}

core::Storage Chunk::share(trivet_dtype dtype) const {
  const bool same = type_->kind == (dtype == TRIVET_INT64 ? Kind::kInteger : Kind::kFloat) &&
                    type_->width == core::dtype_bytes(dtype) && type_->is_signed && type_->scale == 0;
  if (!same || reinterpret_cast<std::uintptr_t>(cell(0)) % type_->width != 0 || has_nulls()) return nullptr;
  return {owner_, const_cast<char*>(cell(0))};
}

template <class To>
void Chunk::copy_floats(To* to) const {
  if (type_->kind == Kind::kFloat && type_->width == 2) {
    for (Index i = 0; i < size_; ++i) to[i] = static_cast<float>(load<files::Half>(cell(i)));
  } else if (type_->kind == Kind::kFloat) {
    (type_->width == 4 ? convert_cells<float, To> : convert_cells<double, To>)(cell(0), size_, to);
  } else if (type_->kind == Kind::kTruth) {
    for (Index i = 0; i < size_; ++i) to[i] = bit(array_->buffers[1], first_ + i) ? 1 : 0;
  } else if (type_->scale == 0 && type_->width <= (type_->is_signed ? 8 : 4)) {
    for (Index i = 0; i < size_; ++i) to[i] = static_cast<To>(integer(i));
  } else {
    for (Index i = 0; i < size_; ++i) to[i] = static_cast<To>(wide_number(i));
  }
  for (Index i = 0; !masks_.empty() && i < size_; ++i) {
    if (is_null(i)) to[i] = NAN;
  }
}

void Chunk::copy(double* to) const { copy_floats(to); }
void Chunk::copy(float* to) const { copy_floats(to); }

bool Chunk::copy(Index* to) const {
  for (Index i = 0; i < size_; ++i) {
    if (!fits_int64(i)) return false;
    to[i] = integer(i);
  }
  return true;
}

}  // namespace trivet::arrow
