// One call of an algorithm: its inputs and parameters, and the way back to the host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trivet/communicator.hpp"
#include "trivet/scalar.hpp"
#include "trivet/views.hpp"

namespace trivet {

// See trivet_estimate.
struct Estimate {
  double seconds = 0;
  Index bytes = 0;
  Index device_bytes = 0;
};

// State that `prepare` makes and later runs reuse.
struct Prepared {
  virtual ~Prepared() = default;
};

// A column of a table that a plugin is about to make.
struct ColumnShape {
  std::string name;
  trivet_dtype dtype = TRIVET_FLOAT64;
  std::optional<std::vector<std::string>> dictionary;  // sorted; makes it a text column of int64 codes
};

// A handle: cheap to copy, and valid until the call returns.
class Call {
 public:
  explicit Call(const trivet_call& call) : abi_(&call) {}

  [[nodiscard]] const trivet_call& raw() const { return *abi_; }
  // In `estimate` it has one only if that is an accelerator, and open.
  [[nodiscard]] bool has_device() const {
    return abi_->device != nullptr || (TRIVET_HAS(abi_, open_device) && abi_->open_device != nullptr);
  }
  [[nodiscard]] Device device() const {
    return Device(abi_->device != nullptr ? *abi_->device : *abi_->open_device);
  }
  [[nodiscard]] Communicator communicator() const { return Communicator(*abi_->communicator); }
  [[nodiscard]] int workers() const { return abi_->workers; }
  [[nodiscard]] Index memory_bytes() const { return abi_->memory_bytes; }
  template <class State>
  [[nodiscard]] State* prepared() const {
    return static_cast<State*>(static_cast<Prepared*>(abi_->prepared));
  }

  // Null if the host has none of that name. Ask TRIVET_HAS before using a field that came later.
  template <class Extension>
  [[nodiscard]] const Extension* extension(const char* name) const {
    if (!TRIVET_HAS(abi_, extension) || abi_->extension == nullptr) return nullptr;
    return static_cast<const Extension*>(abi_->extension(abi_->self, name));
  }

  // True if the input or parameter has a value.
  [[nodiscard]] bool has(const char* name) const {
    return abi_->input(abi_->self, name) != nullptr || abi_->parameter(abi_->self, name, 0) != nullptr;
  }
  [[nodiscard]] const trivet_value& input(const char* name) const {
    const trivet_value* value = abi_->input(abi_->self, name);
    if (value == nullptr) throw BadInput("this input is needed", {name});
    return *value;
  }
  [[nodiscard]] Array array(const char* name) const { return Array(input(name)); }
  [[nodiscard]] Table table(const char* name) const { return Table(input(name)); }
  [[nodiscard]] Distances distances(const char* name) const { return Distances(input(name)); }
  [[nodiscard]] Sparse sparse(const char* name) const { return Sparse(input(name)); }

  [[nodiscard]] Index integer(const char* name) const { return parameter(name).integer; }
  [[nodiscard]] double real(const char* name) const { return parameter(name).real; }
  [[nodiscard]] bool boolean(const char* name) const { return parameter(name).integer != 0; }
  [[nodiscard]] std::string text(const char* name) const { return parameter(name).text; }
  // Every value of a parameter; T is Index, double, bool or std::string.
  template <class T>
  [[nodiscard]] std::vector<T> list(const char* name) const {
    std::vector<T> values;
    while (const trivet_scalar* value = abi_->parameter(abi_->self, name, std::ssize(values))) {
      values.push_back(std::get<T>(from_abi(*value)));
    }
    return values;
  }

  [[nodiscard]] bool wanted(const char* output) const { return abi_->wanted(abi_->self, output) != 0; }

  // For `estimate`: what `run` will make, so that `trivet check` can check what follows the step.
  void will_make(const char* output, trivet_kind kind, Index rows, Index columns = 1) const {
    const trivet_value shape{sizeof shape, kind, TRIVET_FLOAT64, rows, columns};
    foretell(output, &shape);
  }
  void will_not_make(const char* output) const { foretell(output, nullptr); }

  template <Cell T>
  std::span<T> make_vector(const char* name, Index rows) const {
    return make_cells<T>(name, {.kind = TRIVET_VECTOR, .rows = rows, .columns = 1}, rows);
  }
  template <Cell T>
  std::span<T> make_matrix(const char* name, Index rows, Index columns,
                           const std::vector<std::string>& column_names = {}) const {
    const std::vector<const char*> names = pointers(column_names);
    return make_cells<T>(name,
                         {.kind = TRIVET_MATRIX,
                          .rows = rows,
                          .columns = columns,
                          .column_names = column_names.empty() ? nullptr : names.data()},
                         rows * columns);
  }
  std::span<double> make_distances(const char* name, Index rows, trivet_kind kind) const {
    return make_cells<double>(name, {.kind = kind, .rows = rows, .columns = rows},
                              kind == TRIVET_SQUARE ? rows * rows : rows * (rows - 1) / 2);
  }
  Sparse make_sparse(const char* name, Index rows, Index columns, Index entries) const {
    return Sparse(make(name, {.kind = TRIVET_SPARSE,
                              .dtype = TRIVET_FLOAT64,
                              .rows = rows,
                              .columns = columns,
                              .entries = entries}));
  }
  template <Lazy = 0>
  Table make_table(const char* name, Index rows, const std::vector<ColumnShape>& shapes) const {
    std::vector<std::vector<const char*>> texts(shapes.size());
    std::vector<trivet_column> columns(shapes.size());
    std::vector<trivet_column*> table(shapes.size());
    for (std::size_t c = 0; c < shapes.size(); ++c) {
      const ColumnShape& shape = shapes[c];
      columns[c] = {.size = sizeof(trivet_column), .name = shape.name.c_str(), .dtype = shape.dtype};
      if (shape.dictionary) {
        texts[c] = pointers(*shape.dictionary);
        columns[c].dtype = TRIVET_INT64;
        columns[c].dictionary = texts[c].data();
        columns[c].dictionary_size = std::ssize(*shape.dictionary);
      }
      table[c] = &columns[c];
    }
    return Table(make(
        name, {.kind = TRIVET_TABLE, .rows = rows, .columns = std::ssize(shapes), .table = table.data()}));
  }

  template <Lazy = 0>
  void figure(const char* name, const Scalar& value) const {
    const trivet_scalar scalar = to_abi(value);
    abi_->figure(abi_->self, name, &scalar);
  }
  void note(const std::string& text) const { abi_->note(abi_->self, text.c_str()); }

  // These two may be called from any thread, and throw Stopped once the user has asked to stop.
  void progress(const char* stage, double done, double total = 0) const {
    if (abi_->progress(abi_->self, stage, done, total) != 0) throw Stopped();
  }
  void check_stop() const { progress(nullptr, 0); }

 private:
  [[nodiscard]] const trivet_scalar& parameter(const char* name) const {
    const trivet_scalar* value = abi_->parameter(abi_->self, name, 0);
    if (value == nullptr) throw BadInput("this parameter is needed", {name});
    return *value;
  }

  void foretell(const char* output, const trivet_value* shape) const {
    if (TRIVET_HAS(abi_, foretell) && abi_->foretell != nullptr) abi_->foretell(abi_->self, output, shape);
  }

  const trivet_value& make(const char* name, trivet_value shape) const {
    shape.size = sizeof shape;
    const trivet_value* made = abi_->output(abi_->self, name, &shape);
    if (made == nullptr) throw Failure(std::string("the host refused the output \"") + name + "\"");
    return *made;
  }

  template <Cell T>
  std::span<T> make_cells(const char* name, trivet_value shape, Index count) const {
    shape.dtype = kDtype<T>;
    return {static_cast<T*>(make(name, shape).data), static_cast<std::size_t>(count)};
  }

  // Ends in a null, so that data() is never null itself.
  template <Lazy = 0>
  static std::vector<const char*> pointers(const std::vector<std::string>& texts) {
    std::vector<const char*> result(texts.size() + 1, nullptr);
    for (std::size_t i = 0; i < texts.size(); ++i) result[i] = texts[i].c_str();
    return result;
  }

  const trivet_call* abi_;
};

// Adds its lifetime to a named phase. Phases may nest: the host counts the inner one's time only once.
class Phase {
 public:
  Phase(const Call& call, const char* name) : call_(&call.raw()) { call_->begin_phase(call_->self, name); }
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase() { call_->end_phase(call_->self); }

 private:
  const trivet_call* call_;
};

}  // namespace trivet
