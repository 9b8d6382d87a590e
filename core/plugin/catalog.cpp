#include "core/plugin/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

constexpr const char* kDevice = "device";
constexpr const char* kTransport = "transport";

int loading_order(const std::string& backend) {
  if (backend == kSerial) return 0;
  if (backend == "openmp" || backend == "tbb") return 1;
  return backend == kCuda ? 3 : 2;
}

}  // namespace

bool is_plugin_name(std::string_view name) {
  return is_name(name.substr(name.starts_with(kExtension) ? kExtension.size() : 0));
}

Catalog::Catalog(std::vector<std::filesystem::path> folders) : folders_(std::move(folders)) {
  for (const auto& folder : folders_) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      const std::filesystem::path pair = entry.path().stem();
      if (entry.path().extension() != ".so" || !pair.has_extension()) continue;
      const std::string name = pair.stem();
      const std::string backend = pair.extension().string().substr(1);
      if (is_plugin_name(name) && is_name(backend)) files_[name].try_emplace(backend, entry.path());
    }
  }
}

std::vector<std::string> Catalog::algorithms() const {
  std::vector<std::string> names;
  for (const auto& [name, files] : files_) {
    if (name != kDevice && name != kTransport && !name.starts_with(kExtension)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Catalog::backends() const { return backends_of(kDevice); }

std::vector<std::string> Catalog::backends_of(const std::string& name) const {
  std::vector<std::string> names;
  if (const auto found = files_.find(name); found != files_.end()) {
    for (const auto& [backend, file] : found->second)
      names.insert(std::ranges::upper_bound(names, loading_order(backend), {}, loading_order), backend);
  }
  return names;
}

std::filesystem::path Catalog::file(const std::string& name, const std::string& backend) const {
  const auto found = files_.find(name);
  return found != files_.end() && found->second.contains(backend) ? found->second.at(backend) : "";
}

const BackendPlugin& Catalog::backend(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = backends_.find(name); found != backends_.end()) return found->second;
  const std::filesystem::path path = file(kDevice, name);
  if (path.empty()) throw BadInput(fmt::format("no plugin folder holds device.{}.so", name));
  return backends_.emplace(name, load_backend(path)).first->second;
}

const Declaration& Catalog::declaration(const std::string& algorithm) {
  std::string first_cause;
  for (const std::string& backend : backends_of(algorithm)) {
    try {
      return load(algorithm, backend).declaration;
    } catch (const BadInput& error) {
      if (first_cause.empty()) first_cause = error.what();
    }
  }
  throw BadInput(first_cause.empty() ? fmt::format("no plugin folder holds {}.*.so", algorithm)
                                     : first_cause);
}

const AlgorithmPlugin* Catalog::pair(const std::string& algorithm, const std::string& backend) {
  if (!file(algorithm, backend).empty()) return &load(algorithm, backend);
  if (backend == kCuda || file(algorithm, kSerial).empty()) return nullptr;
  return this->backend(backend).abi.host_memory != 0 ? &load(algorithm, kSerial) : nullptr;
}

const void* Catalog::extension(const std::string& name, const std::string& backend) {
  const std::string plugin = std::string(kExtension) + name;
  std::filesystem::path path = file(plugin, backend);
  if (path.empty()) path = file(plugin, kSerial);
  if (path.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (const auto found = extensions_.find(path); found != extensions_.end()) return found->second;
  return extensions_.emplace(path, load_extension(path)).first->second;
}

const AlgorithmPlugin& Catalog::load(const std::string& algorithm, const std::string& backend) {
  const std::filesystem::path path = file(algorithm, backend);
  const std::scoped_lock lock(mutex_);
  if (const auto found = pairs_.find(path); found != pairs_.end()) return found->second;
  AlgorithmPlugin plugin = load_algorithm(path);
  const std::string fault = plugin.declaration.name != algorithm
                                ? fmt::format("it declares the algorithm \"{}\"", plugin.declaration.name)
                                : fault_of(plugin.declaration);
  if (!fault.empty()) throw BadInput(fmt::format("{}: is refused: {}.", path.string(), fault));
  return pairs_.emplace(path, std::move(plugin)).first->second;
}

}  // namespace trivet::core
