// Reads the cells of Arrow arrays, by the layouts of Arrow's columnar format.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/data/arrow/c_data.hpp"
#include "core/data/value.hpp"

namespace trivet::arrow {

enum class Kind {
  kNull,
  kTruth,
  kInteger,  // decimals too
  kFloat,
  kString,
  kBytes,
  kDate,
  kTimestamp,
  kTime,  // of day, or a duration
  kDictionary,
  kList,  // maps too, which are lists of pairs
  kStruct,
  kOther,  // unions and run-end encoding
};

// How cells of varying length are found.
enum class Layout { kFixed, kOffsets, kViews };

struct Type {
  explicit Type(const ArrowSchema& schema);

  std::string name;
  Kind kind = Kind::kOther;
  Layout layout = Layout::kFixed;
  Index width = 0;  // the bytes of a cell, an offset or a dictionary's code; of a fixed list, its items
  bool is_signed = true;
  int scale = 0;               // a cell counts units of 10^-scale: of 1, or of a second
  bool zoned = false;          // a timestamp in UTC
  std::vector<Type> children;  // a struct's fields, a list's items or a dictionary's values

  [[nodiscard]] bool is_number() const {
    return kind == Kind::kTruth || kind == Kind::kInteger || kind == Kind::kFloat;
  }
};

// Consecutive cells of one array, counted from 0.
class Chunk {
 public:
  // `owner` keeps the array alive.
  Chunk(const Type& type, const ArrowArray& array, core::Storage owner);

  [[nodiscard]] const Type& type() const { return *type_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Chunk slice(Index first, Index count) const;
  // A field of these structs, which is null wherever they are.
  [[nodiscard]] Chunk field(Index index) const;
  // All items of a list's array, or all values of a dictionary.
  [[nodiscard]] Chunk items() const;

  [[nodiscard]] bool is_null(Index i) const;
  [[nodiscard]] bool has_nulls() const;
  // Where list i begins among `items`, and its length.
  [[nodiscard]] std::pair<Index, Index> list(Index i) const;
  // Of a cell that is a whole number of at most 8 bytes, or a dictionary's code.
  [[nodiscard]] Index integer(Index i) const;
  // Of a string, or any other cell that is bytes, and no null.
  [[nodiscard]] std::string_view bytes(Index i) const;
  // Any cell as text, which may lie in `scratch`. A null is empty.
  std::string_view spell(Index i, std::string& scratch) const;

  // The cells where they lie, if they are of that type and have no nulls; else null.
  [[nodiscard]] core::Storage share(trivet_dtype dtype) const;
  // Of numbers: correctly rounded, with NaN for nulls. Only float32 and float16 are exact as float.
  void copy(double* to) const;
  void copy(float* to) const;
  // Of whole numbers with no nulls. False if int64 cannot hold one.
  bool copy(Index* to) const;

 private:
  // Bits that are set where a cell is valid, and the place of cell 0 among them.
  struct Mask {
    const void* bits;
    Index first;
  };

  [[nodiscard]] const char* cell(Index i) const;
  [[nodiscard]] double wide_number(Index i) const;
  [[nodiscard]] bool fits_int64(Index i) const;
  template <class To>
  void copy_floats(To* to) const;

  const Type* type_;
  const ArrowArray* array_;
  core::Storage owner_;
  Index first_;
  Index size_;
  std::vector<Mask> masks_;  // the array's own, and those of the structs around it
};

}  // namespace trivet::arrow
