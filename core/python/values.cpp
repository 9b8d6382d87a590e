#include "core/python/values.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/data/gather.hpp"
#include "core/output/blocks.hpp"
#include "core/pipeline/parameters.hpp"

namespace trivet::python {
namespace {

namespace nb = nanobind;
using core::Storage;
using core::Value;

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;
template <class... Type>
using Flat = nb::ndarray<Type..., nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Texts = std::vector<std::string>;
using ColumnParts = std::tuple<std::string, Flat<>, std::optional<Texts>>;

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

Value array_value(const AnyArray& cells, Texts names, trivet_role role) {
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
          .column_stride = column_stride,
          .column_names = std::move(names),
          .role = role};
}

Value table_value(Index rows, const std::vector<ColumnParts>& parts, trivet_role role) {
  std::vector<core::TableColumn> columns;
  for (const auto& [name, cells, texts] : parts) {
    columns.push_back(
        {name, dtype_of(cells.dtype()), borrow(cells), texts ? std::make_shared<Texts>(*texts) : nullptr});
  }
  Value table = Value::table_of(rows, std::move(columns));
  table.role = role;
  return table;
}

Value sparse_value(Index columns, const Flat<double>& cells, const Flat<std::int32_t>& indices,
                   const Flat<Index>& offsets) {
  if (offsets.size() == 0 || indices.size() != cells.size())
    throw nb::value_error("the arrays of the sparse matrix do not match in length.");
  return {.kind = TRIVET_SPARSE,
          .rows = static_cast<Index>(offsets.size()) - 1,
          .columns = columns,
          .data = borrow(cells),
          .entries = static_cast<Index>(cells.size()),
          .row_offsets = borrow(offsets),
          .column_indices = borrow(indices)};
}

// Contiguous cells, as an array that keeps them alive.
nb::object lend(const Storage& cells, nb::dlpack::dtype type, std::initializer_list<Index> lengths) {
  const std::vector<std::size_t> shape(lengths.begin(), lengths.end());
  const nb::capsule owner(new Storage(cells),
                          [](void* kept) noexcept { delete static_cast<Storage*>(kept); });
  return nb::ndarray<nb::numpy>(cells.get(), shape.size(), shape.data(), owner, nullptr, type).cast();
}

nb::object lend(const Storage& cells, trivet_dtype dtype, std::initializer_list<Index> lengths) {
  return with_cells(dtype, nullptr,
                    [&]<class T>(const T* /*type*/) { return lend(cells, nb::dtype<T>(), lengths); });
}

nb::object cells_of(const Value& value) {
  if (value.kind == TRIVET_MATRIX || value.kind == TRIVET_SQUARE)
    return lend(value.data, value.dtype, {value.rows, value.columns});
  if (value.kind == TRIVET_VECTOR || value.kind == TRIVET_CONDENSED)
    return lend(value.data, value.dtype, {value.cell_count()});
  if (value.kind == TRIVET_SPARSE) {
    return nb::make_tuple(lend(value.data, value.dtype, {value.entries}),
                          lend(value.column_indices, nb::dtype<std::int32_t>(), {value.entries}),
                          lend(value.row_offsets, TRIVET_INT64, {value.rows + 1}),
                          nb::make_tuple(value.rows, value.columns));
  }
  nb::list columns;
  for (const core::TableColumn& column : value.table) {
    columns.append(nb::make_tuple(column.name, lend(column.data, column.dtype, {value.rows}),
                                  column.is_text() ? nb::cast(*column.dictionary) : nb::none()));
  }
  return columns;
}

template <class Item, class Describe>
nb::list described(const std::vector<Item>& items, const Describe& describe) {
  nb::list entries;
  for (const Item& item : items) {
    nb::dict entry;
    entry["name"] = item.name;
    entry["help"] = item.help;
    describe(entry, item);
    entries.append(entry);
  }
  return entries;
}

void describe_input(nb::dict& entry, const Input& input) {
  entry["form"] = input.form;
  entry["flags"] = input.flags;
  entry["instead_of"] = input.instead_of;
  entry["rows_of"] = input.rows_of;
  entry["table_when"] = input.table_when;
}

void describe_parameter(nb::dict& entry, const Parameter& parameter) {
  entry["type"] = parameter.type;
  entry["flags"] = parameter.flags;
  entry["allowed"] = core::allowed_values(parameter);
  entry["default"] = parameter.fallback ? to_python(*parameter.fallback) : nb::none();
}

}  // namespace

void bind_values(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_static("array", array_value)
      .def_static("table", table_value)
      .def_static("sparse", sparse_value);
  module.def("reading_options", [] { return described(core::reading_options(), describe_parameter); });
}

nb::object to_python(const Scalar& scalar) {
  return std::visit([](const auto& value) { return nb::cast(value); }, scalar);
}

nb::dict to_python(const core::Data& output) {
  const Value& value = output.value();
  nb::dict fields;
  fields["role"] = value.role;
  fields["names"] = value.column_names;
  fields["cells"] = cells_of(core::has_columns(value) ? value : core::with_dropped_rows(output, false, {}));
  if (const core::RowList positions = output.rows.positions(); positions && core::has_columns(value))
    fields["positions"] = cells_of(core::vector_of(*positions));
  return fields;
}

nb::dict to_python(const Declaration& declaration) {
  const auto nothing_more = [](nb::dict& /*entry*/, const auto& /*item*/) {};
  nb::dict fields;
  fields["name"] = declaration.name;
  fields["help"] = declaration.help;
  fields["inputs"] = described(declaration.inputs, describe_input);
  fields["parameters"] = described(declaration.parameters, describe_parameter);
  fields["outputs"] = described(declaration.outputs, nothing_more);
  fields["figures"] = described(declaration.figures, nothing_more);
  return fields;
}

}  // namespace trivet::python
