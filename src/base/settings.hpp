#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/bytes.hpp"

namespace sidewire {

enum class DeviceMode : std::uint8_t { automatic, ucx, off };
enum class AllreduceAlgorithm : std::uint8_t { automatic, tree, doubling, partitioned };
enum class ScatterAlgorithm : std::uint8_t { automatic, direct, binomial, pull };
enum class RdmaUse : std::uint8_t { automatic, on, off };

using Duration = std::chrono::milliseconds;

// A setting that is one word of a list; `index` is that word's place in the list.
struct Choice {
    int index = 0;
    template <class Enum>
    Enum as() const {
        return static_cast<Enum>(index);
    }
};

// The values in force. settings.cpp has each one's name, default and meaning.
struct Settings {
    Choice device;
    bool collectives = false;
    Choice allreduce;
    Choice scatter;
    bool stats = false;
    bool progress_thread = false;
    bool cma = false;
    bool gpu_buffers = false;
    Bytes map_cache = 0;
    std::string vector;
    Choice rdma;
    Duration link_timeout{};
    Duration start_timeout{};

    DeviceMode mode() const { return device.as<DeviceMode>(); }
    RdmaUse rdma_use() const { return rdma.as<RdmaUse>(); }
};

struct Setting {
    const char* name;  // in lower case, without the SIDEWIRE_ of its environment variable
    std::variant<bool Settings::*, Bytes Settings::*, Choice Settings::*, std::string Settings::*,
                 Duration Settings::*>
        field;
    const char* fallback;
    const char* help;
    const char* choices = "";  // for a Choice: its words, separated by '|'
    Bytes least = 0;           // for Bytes

    std::string variable() const;
    std::string accepts() const;
    std::string show(const Settings& settings) const;
};

std::span<const Setting> setting_table();

// What a host's own configuration says of a setting, if anything.
using HostSetting = std::function<std::optional<std::string>(const Setting&)>;

// The environment wins over the host, and the host over the default. Throws for a bad value.
Settings read_settings(const HostSetting& host = {});

// Values as people type them: normalised drops the spaces and capitals, and the others read its result.
std::string normalised(std::string_view typed);
std::optional<bool> parse_flag(std::string_view word);
std::optional<Bytes> parse_size(std::string_view word);

// The settings that the environment has, each as NAME=VALUE.
std::vector<std::string> settings_in_environment();
// The SIDEWIRE_* variables of the environment that are not settings.
std::vector<std::string> unknown_variables();

}  // namespace sidewire
