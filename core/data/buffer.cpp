#include "core/data/buffer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "trivet/error.hpp"
#include "trivet/memory.hpp"

namespace trivet::files {
namespace {

[[noreturn]] void fail_to_allocate(std::string_view file, double bytes) {
  throw Failure(fmt::format("{}: reading it needs at least {} of memory, which the system refuses.", file,
                            spell_bytes(bytes)));
}

}  // namespace

void Buffer::resize(std::size_t bytes, std::string_view file, const Control& control) {
  check_memory(static_cast<double>(bytes), file, control);
  char* moved = static_cast<char*>(std::realloc(memory_.get(), std::max<std::size_t>(bytes, 1)));
  if (moved == nullptr) fail_to_allocate(file, static_cast<double>(bytes));
  std::ignore = memory_.release();
  memory_.reset(moved);
  size_ = bytes;
  ask_for_huge_pages(moved);
}

void check_memory(double bytes, std::string_view file, const Control& control) {
  const auto allowed = static_cast<double>(control.memory_bytes);
  if (bytes > allowed) {
    throw Failure(fmt::format("{}: reading it needs at least {} of memory, but {} may be used.", file,
                              spell_bytes(bytes), spell_bytes(allowed)));
  }
}

core::Value allocate_for(std::string_view file, double bytes, const Control& control,
                         const std::function<core::Value()>& allocate) {
  check_memory(bytes, file, control);
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    fail_to_allocate(file, bytes);
  }
}

core::Value new_matrix(trivet_dtype dtype, Index rows, Index columns, std::string_view file,
                       const Control& control) {
  const double bytes = static_cast<double>(rows) * static_cast<double>(columns * core::dtype_bytes(dtype));
  return allocate_for(file, bytes, control, [&] { return core::Value::matrix(dtype, rows, columns); });
}

}  // namespace trivet::files
