// The checks of each kind of plugin. Each runs in a child process, and throws what it finds.
#pragma once

#include "core/plugin/catalog.hpp"

namespace trivet::verify {

// The file NAME.BACKEND.so, and the catalog in which it comes first.
struct Subject {
  std::filesystem::path file;
  std::string name;
  std::string backend;
  core::Catalog& catalog;
};

// More than one, and no divisor of a round count.
inline constexpr int kThreads = 3;

// Throws NotChecked if the backend is unusable here.
std::shared_ptr<const trivet_device> open_device(core::Catalog& catalog, const std::string& backend,
                                                 int threads = kThreads);

// Each gives a remark on what it did.
std::string check_symbols(const Subject& subject);

std::string check_declaration(const Subject& subject);
std::string check_parameters(const Subject& subject);
std::string check_odd_inputs(const Subject& subject);
std::string check_cancelling(const Subject& subject);
std::string check_repeatability(const Subject& subject);
std::string check_agreement(const Subject& subject);

std::string check_extension(const Subject& subject);

std::string check_backend(const Subject& subject);
std::string check_loop(const Subject& subject);
std::string check_memory(const Subject& subject);

std::string check_exchanges(const Subject& subject);

}  // namespace trivet::verify
