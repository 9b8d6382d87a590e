// What an algorithm takes and gives. abi.h explains each field; an empty text stands for NULL.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trivet/scalar.hpp"

namespace trivet {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Input {
  std::string name;
  std::string help;
  trivet_form form = TRIVET_FORM_POINTS;
  std::uint32_t flags = 0;
  std::string instead_of;
  std::string rows_of;
  std::string columns_of;
  std::string table_when;
};

struct Parameter {
  std::string name;
  std::string help;
  trivet_type type = TRIVET_INTEGER;
  std::uint32_t flags = 0;
  double least = -kInfinity;
  double most = kInfinity;
  std::vector<std::string> choices;
  std::optional<Scalar> fallback;
};

struct Output {
  std::string name;
  std::string help;
  trivet_role role = TRIVET_ROLE_NONE;
  std::string rows_of;
  std::string refers_to;
  double tolerance = 0;
};

struct Figure {
  std::string name;
  std::string help;
  double tolerance = 0;
};

struct Declaration {
  std::string name;
  std::string help;
  std::vector<Input> inputs;
  std::vector<Parameter> parameters;
  std::vector<Output> outputs;
  std::vector<Figure> figures;
  bool distributed = false;
};

// Owns a declaration in the form that crosses the boundary.
class AbiDeclaration {
 public:
  explicit AbiDeclaration(Declaration declaration)
      : source_(std::move(declaration)),
        abi_{.size = sizeof(trivet_declaration),
             .name = source_.name.c_str(),
             .help = source_.help.c_str(),
             .inputs = list<trivet_input>(source_.inputs),
             .parameters = list<trivet_parameter>(source_.parameters),
             .outputs = list<trivet_output>(source_.outputs),
             .figures = list<trivet_figure>(source_.figures),
             .distributed = source_.distributed ? 1 : 0} {}
  AbiDeclaration(const AbiDeclaration&) = delete;
  AbiDeclaration& operator=(const AbiDeclaration&) = delete;

  [[nodiscard]] const trivet_declaration* get() const { return &abi_; }

 private:
  template <class T>
  const T* keep(T part) {
    const auto kept = std::make_shared<T>(std::move(part));
    parts_.push_back(kept);
    return kept.get();
  }

  template <class Abi, class T>
  const Abi* const* list(const std::vector<T>& items) {
    std::vector<const Abi*> pointers(items.size() + 1, nullptr);
    for (std::size_t i = 0; i < items.size(); ++i) pointers[i] = convert(items[i]);
    return keep(std::move(pointers))->data();
  }

  static const char* convert(const std::string& text) { return text.c_str(); }
  static const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

  const trivet_input* convert(const Input& in) {
    return keep(trivet_input{sizeof(trivet_input), in.name.c_str(), in.help.c_str(), in.form, in.flags,
                             or_null(in.instead_of), or_null(in.rows_of), or_null(in.columns_of),
                             or_null(in.table_when)});
  }
  const trivet_parameter* convert(const Parameter& p) {
    return keep(trivet_parameter{sizeof(trivet_parameter), p.name.c_str(), p.help.c_str(), p.type, p.flags,
                                 p.least, p.most, p.choices.empty() ? nullptr : list<char>(p.choices),
                                 p.fallback ? keep(to_abi(*p.fallback)) : nullptr});
  }
  const trivet_output* convert(const Output& out) {
    return keep(trivet_output{sizeof(trivet_output), out.name.c_str(), out.help.c_str(), out.role,
                              or_null(out.rows_of), or_null(out.refers_to), out.tolerance});
  }
  const trivet_figure* convert(const Figure& f) {
    return keep(trivet_figure{sizeof(trivet_figure), f.name.c_str(), f.help.c_str(), f.tolerance});
  }

  std::vector<std::shared_ptr<const void>> parts_;
  Declaration source_;
  trivet_declaration abi_;
};

}  // namespace trivet
