#include "core/python/values.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/binding/remarks.hpp"
#include "core/data/gather.hpp"
#include "core/output/blocks.hpp"
#include "core/pipeline/parameters.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::python {
namespace {

namespace nb = nanobind;
using core::Storage;
using core::Value;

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
  entry["may_be_vector"] = input.form == TRIVET_FORM_SPARSE && core::accepts(input, TRIVET_VECTOR);
}

void describe_parameter(nb::dict& entry, const Parameter& parameter) {
  entry["type"] = parameter.type;
  entry["flags"] = parameter.flags;
  entry["allowed"] = core::allowed_values(parameter);
  entry["default"] = parameter.fallback ? to_python(*parameter.fallback) : nb::none();
}

}  // namespace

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
                                  column.is_text() ? nb::cast(*column.dictionary) : nb::none(),
                                  column.truths));
  }
  return columns;
}

nb::list describe_reading_options() { return described(core::reading_options(), describe_parameter); }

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
  fields["remarks"] = core::remarks_on_dropped_rows(output);
  if (const core::Origin& origin = *output.rows.origin; origin.nodes)
    fields["nodes"] = cells_of(origin.table->cells);
  return fields;
}

nb::dict to_python(const Declaration& declaration) {
  const auto nothing_more = [](nb::dict& /*entry*/, const auto& /*item*/) {};
  nb::dict fields;
  fields["name"] = declaration.name;
  fields["help"] = declaration.help;
  fields["inputs"] = described(declaration.inputs, describe_input);
  fields["parameters"] = described(declaration.parameters, describe_parameter);
  fields["outputs"] = described(declaration.outputs, [](nb::dict& entry, const Output& output) {
    entry["on_request"] = core::is_on_request(output.role);
  });
  fields["figures"] = described(declaration.figures, nothing_more);
  return fields;
}

}  // namespace trivet::python
