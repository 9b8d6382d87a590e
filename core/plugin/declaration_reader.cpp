#include "core/plugin/declaration_reader.hpp"

#include "trivet/growable.hpp"

namespace trivet::core {
namespace {

std::string text(const char* or_null) { return or_null != nullptr ? or_null : ""; }

Input read(const trivet_input& in) {
  return {text(in.name),       text(in.help),       in.form, in.flags, text(in.instead_of), text(in.rows_of),
          text(in.columns_of), text(in.table_when), in.kinds};
}

Parameter read(const trivet_parameter& p) {
  Parameter parameter{text(p.name), text(p.help), p.type, p.flags, p.least, p.most};
  for (const auto* choice = p.choices; choice != nullptr && *choice != nullptr; ++choice)
    parameter.choices.emplace_back(*choice);
  if (p.fallback != nullptr) parameter.fallback = from_abi(widened(*p.fallback));
  return parameter;
}

Output read(const trivet_output& out) {
  return {text(out.name), text(out.help), out.role, text(out.rows_of), text(out.refers_to), out.tolerance};
}

Figure read(const trivet_figure& f) { return {text(f.name), text(f.help), f.tolerance}; }

template <class Abi>
auto read_list(const Abi* const* list) {
  std::vector<decltype(read(**list))> items;
  for (; list != nullptr && *list != nullptr; ++list) items.push_back(read(widened(**list)));
  return items;
}

}  // namespace

Declaration read_declaration(const trivet_declaration& abi) {
  const trivet_declaration d = widened(abi);
  return {text(d.name),         text(d.help),         read_list(d.inputs), read_list(d.parameters),
          read_list(d.outputs), read_list(d.figures), d.distributed != 0};
}

}  // namespace trivet::core
