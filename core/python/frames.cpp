#include "core/python/frames.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <utility>

#include "core/base/text.hpp"
#include "core/data/arrow/import.hpp"
#include "core/data/text_column.hpp"
#include "core/python/values.hpp"

namespace trivet::python {
namespace {

namespace nb = nanobind;
using core::Storage;
using core::Value;
using files::Frame;
using files::FrameColumn;

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;
using Contiguous = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
template <class... Type>
using Flat = nb::ndarray<Type..., nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Texts = std::vector<std::string>;

// The array lives as long as the storage, whose last owner may be any thread.
template <class Array>
Storage borrow(const Array& array) {
  return {std::make_shared<Array>(array), const_cast<void*>(static_cast<const void*>(array.data()))};
}

trivet_dtype dtype_of(nb::dlpack::dtype type) {
  if (type == nb::dtype<double>()) return TRIVET_FLOAT64;
  if (type == nb::dtype<float>()) return TRIVET_FLOAT32;
  if (type == nb::dtype<Index>()) return TRIVET_INT64;
  throw nb::type_error("cells must be float64, float32 or int64");
}

template <class Array>
Value value_of(const Array& cells) {
  const bool matrix = cells.ndim() == 2;
  const auto columns = static_cast<Index>(matrix ? cells.shape(1) : 1);
  // NumPy leaves the stride of an axis of length 1 arbitrary.
  const Index column_stride = columns > 1 ? cells.stride(1) : 1;
  return {.kind = matrix ? TRIVET_MATRIX : TRIVET_VECTOR,
          .dtype = dtype_of(cells.dtype()),
          .rows = static_cast<Index>(cells.shape(0)),
          .columns = columns,
          .data = borrow(cells),
          .row_stride = cells.shape(0) > 1 ? cells.stride(0) : columns * column_stride,
          .column_stride = column_stride};
}

Value copy_of(Value contiguous) {
  const Index bytes = contiguous.cell_count() * core::dtype_bytes(contiguous.dtype);
  const Storage from = std::exchange(contiguous.data, core::allocate(bytes));
  std::memcpy(contiguous.data.get(), from.get(), bytes);
  return contiguous;
}

// A `trivet._frames.Texts`. It takes the GIL, which the thread that called the host has given up.
class PythonStrings : public files::Strings {
 public:
  explicit PythonStrings(nb::object texts) : texts_(texts.release()) {}
  PythonStrings(const PythonStrings&) = delete;
  PythonStrings& operator=(const PythonStrings&) = delete;
  ~PythonStrings() override {
    if (const nb::gil_scoped_acquire gil; nb::is_alive()) texts_.dec_ref();
  }

  void visit(Index first, Index step, const std::function<void(std::string_view)>& use) const override {
    const nb::gil_scoped_acquire gil;
    const nb::object spell = texts_.attr("spell");
    for (const nb::handle cell : nb::cast<nb::list>(texts_.attr("cells")(first, step)))
      PyUnicode_CheckExact(cell.ptr()) ? use(utf8_of(cell)) : use(utf8_of(spell(cell)));
  }

  [[nodiscard]] core::TableColumn coded() const override {
    const nb::gil_scoped_acquire gil;
    const nb::object parts = texts_.attr("coded")();
    const Value codes = value_of(nb::cast<Flat<Index>>(parts[0]));
    Texts texts;
    for (const nb::handle text : nb::object(parts[1])) texts.emplace_back(utf8_of(text));
    return files::text_column(codes.data, codes.rows, std::move(texts));
  }

  [[nodiscard]] std::shared_ptr<const Strings> copy() const override {
    const nb::gil_scoped_acquire gil;
    return std::make_shared<PythonStrings>(texts_.attr("copy")());
  }

 private:
  // A lone surrogate gives a byte that is no UTF-8, for the host to refuse if a step uses the column.
  static std::string_view utf8_of(nb::handle text) {
    Py_ssize_t size = 0;
    const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (bytes != nullptr) return {bytes, static_cast<std::size_t>(size)};
    PyErr_Clear();
    return "\xff";
  }

  nb::handle texts_;
};

class CodedStrings : public files::Strings {
 public:
  CodedStrings(core::TableColumn column, Index rows) : column_(std::move(column)), rows_(rows) {}

  void visit(Index first, Index step, const std::function<void(std::string_view)>& use) const override {
    for (Index row = first; row < rows_; row += step) {
      const Index code = column_.cells<Index>()[row];
      use(code < 0 ? std::string_view() : (*column_.dictionary)[code]);
    }
  }

  [[nodiscard]] core::TableColumn coded() const override { return column_; }

 private:
  core::TableColumn column_;
  Index rows_;
};

// The text of a lone column is sure to be needed, and this thread has the GIL already.
void make_lone(Frame& frame) {
  frame.lone = true;
  FrameColumn& column = frame.columns.at(0);
  if (column.strings && !column.numbers && column.fault.empty())
    column.strings = std::make_shared<CodedStrings>(column.strings->coded(), frame.rows);
}

Frame of_array(const AnyArray& cells, const Texts& names, trivet_role role, Texts remarks) {
  Value value = value_of(cells);
  for (const std::string& name : names) value.column_names.emplace_back(files::trimmed(name));
  value.role = role;
  Frame frame(std::move(value));
  frame.remarks = std::move(remarks);
  return frame;
}

Frame of_sparse(Index columns, const Flat<double>& cells, const Flat<std::int32_t>& indices,
                const Flat<Index>& offsets, trivet_role role, Texts remarks) {
  if (offsets.size() == 0 || indices.size() != cells.size())
    throw nb::value_error("the arrays of the sparse matrix do not match in length.");
  Value value{.kind = TRIVET_SPARSE,
              .rows = static_cast<Index>(offsets.size()) - 1,
              .columns = columns,
              .data = borrow(cells),
              .entries = static_cast<Index>(cells.size()),
              .row_offsets = borrow(offsets),
              .column_indices = borrow(indices)};
  value.role = role;
  Frame frame(std::move(value));
  frame.remarks = std::move(remarks);
  return frame;
}

template <class Struct>
Struct& within(nb::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  if (static_cast<Struct*>(pointer)->release == nullptr)
    throw BadInput("its Arrow data has been read already.");
  return *static_cast<Struct*>(pointer);
}

// A producer may need the GIL on threads of its own.
Frame of_arrow_stream(nb::handle capsule) {
  auto& stream = within<arrow::ArrowArrayStream>(capsule, "arrow_array_stream");
  const nb::gil_scoped_release released;
  return arrow::import_stream(stream);
}

Frame of_arrow_array(nb::handle schema, nb::handle array) {
  return arrow::import_array(within<arrow::ArrowSchema>(schema, "arrow_schema"),
                             within<arrow::ArrowArray>(array, "arrow_array"));
}

void add_column(Frame& frame, std::string name, const std::optional<Contiguous>& numbers, nb::handle texts,
                bool truths, bool categorical, std::string fault) {
  frame.columns.push_back({std::move(name), numbers ? std::optional(value_of(*numbers)) : std::nullopt,
                           texts.is_none() ? nullptr : std::make_shared<PythonStrings>(nb::borrow(texts)),
                           truths, categorical, std::move(fault)});
}

void add_lists(Frame& frame, std::string name, const Flat<Index>& lengths, const Flat<>& items,
               nb::object texts) {
  FrameColumn column{.name = std::move(name), .strings = std::make_shared<PythonStrings>(std::move(texts))};
  files::set_vectors(column, {lengths.data(), lengths.size()}, value_of(items));
  frame.columns.push_back(std::move(column));
}

// One lone column takes the name; those of a struct become NAME.FIELD.
void add_frame(Frame& frame, const std::string& name, const Frame& part) {
  for (FrameColumn column : part.columns) {
    column.name = part.lone ? name : name + "." + column.name;
    frame.columns.push_back(std::move(column));
  }
}

Frame copy_frame(Frame frame) {
  for (FrameColumn& column : frame.columns) {
    if (column.numbers) column.numbers = copy_of(*column.numbers);
    if (auto copy = column.strings ? column.strings->copy() : nullptr) column.strings = std::move(copy);
  }
  return frame;
}

// For pickling: the arguments of `add_column`, with codes and their texts in place of `Texts`.
nb::list parts_of(const Frame& frame) {
  nb::list parts;
  for (const FrameColumn& column : frame.columns) {
    nb::object texts = nb::none();
    if (column.strings) texts = cells_of(Value::table_of(frame.rows, {column.strings->coded()}))[0];
    parts.append(nb::make_tuple(column.name, column.numbers ? cells_of(*column.numbers) : nb::none(), texts,
                                column.truths, column.categorical, column.fault));
  }
  return parts;
}

Index width_of(const Frame& frame) {
  Index width = 0;
  for (const FrameColumn& column : frame.columns) width += column.numbers ? column.numbers->columns : 1;
  return width;
}

}  // namespace

void bind_frames(nb::module_& module) {
  nb::class_<Frame>(module, "Frame")
      .def(nb::init<>())
      .def_static("of_array", of_array)
      .def_static("of_sparse", of_sparse)
      .def_static("of_arrow_stream", of_arrow_stream)
      .def_static("of_arrow_array", of_arrow_array)
      .def_rw("rows", &Frame::rows)
      .def_rw("lone", &Frame::lone)
      .def_rw("role", &Frame::role)
      .def_prop_ro("width", width_of)
      .def("add_column", add_column, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg())
      .def("add_lists", add_lists)
      .def("add_frame", add_frame)
      .def("make_lone", make_lone)
      .def("copy", copy_frame)
      .def("parts", parts_of);
}

}  // namespace trivet::python
