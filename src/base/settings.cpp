#include "base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "base/error.hpp"

namespace sidewire {
namespace {

constexpr std::string_view prefix = "SIDEWIRE_";

const std::array table{
    Setting{"device", &Settings::device, "auto",
            "auto picks the fastest path to each rank; ucx treats every other rank as remote; off leaves "
            "everything to the host",
            "auto|ucx|off"},
    Setting{"collectives", &Settings::collectives, "on", "Serve allreduce, scatter and barrier"},
    Setting{"allreduce", &Settings::allreduce, "auto",
            "The algorithm of allreduce and barrier; auto picks by size", "auto|tree|doubling|partitioned"},
    Setting{"scatter", &Settings::scatter, "auto", "The algorithm of scatter; auto picks by size and nodes",
            "auto|direct|binomial|pull"},
    Setting{"stats", &Settings::stats, "off", "Report the counters on stderr at finalize"},
    Setting{"progress_thread", &Settings::progress_thread, "on",
            "Serve other ranks while the program is outside MPI"},
    Setting{"cma", &Settings::cma, "on", "Use cross-memory attach for long runs, where it is allowed"},
    Setting{"gpu_buffers", &Settings::gpu_buffers, "on",
            "Leave windows and collectives to the host where a GPU runtime is loaded; off promises that no "
            "MPI call gets GPU memory"},
    Setting{"map_cache", &Settings::map_cache, "4m",
            "Bytes of datatype maps that a rank keeps at each target"},
    Setting{"vector", &Settings::vector, "auto", "The widest vector instructions to use, such as avx2"},
    Setting{"rdma", &Settings::rdma, "auto",
            "Use UCX's put and get for long contiguous runs: auto does where the network has RDMA",
            "auto|on|off"},
    Setting{"link_timeout", &Settings::link_timeout, "30s",
            "How long a TCP link may answer nothing before the ranks behind it count as lost"},
    Setting{"start_timeout", &Settings::start_timeout, "3s",
            "The processor time that a starting rank spends waiting for ranks that may lack Sidewire"},
};

std::vector<std::string> words_of(const char* choices) {
    std::vector<std::string> words;
    std::istringstream list(choices);
    for (std::string word; std::getline(list, word, '|');) words.push_back(word);
    return words;
}

std::optional<int> index_in(const char* choices, std::string_view word) {
    const auto words = words_of(choices);
    const auto found = std::find(words.begin(), words.end(), word);
    if (found == words.end()) return std::nullopt;
    return static_cast<int>(found - words.begin());
}

bool parse(const Setting& /*row*/, std::string_view word, bool& value) {
    value = parse_flag(word).value_or(false);
    return parse_flag(word).has_value();
}

bool parse(const Setting& row, std::string_view word, Choice& value) {
    value.index = index_in(row.choices, word).value_or(-1);
    return value.index >= 0;
}

bool parse(const Setting& /*row*/, std::string_view word, std::string& value) {
    value = word;
    return true;
}

bool parse(const Setting& row, std::string_view word, Bytes& value) {
    value = parse_size(word).value_or(-1);
    return value >= row.least;
}

// Linux gives up on a silent connection by itself after a quarter of an hour.
bool parse(const Setting& /*row*/, std::string_view word, Duration& value) {
    double number = 0;
    const auto [rest, error] = std::from_chars(word.begin(), word.end(), number, std::chars_format::fixed);
    const auto unit = index_in("ms||s|sec|m|min", {rest, word.end()});
    if (error != std::errc{} || !unit) return false;
    number *= *unit == 0 ? 1 : *unit < 4 ? 1e3 : 60e3;
    if (!(number >= 1e3 && number <= 900e3)) return false;
    value = Duration(static_cast<Duration::rep>(number));
    return true;
}

}  // namespace

std::string normalised(std::string_view typed) {
    std::string plain;
    for (const unsigned char letter : typed)
        if (std::isspace(letter) == 0) plain += static_cast<char>(std::tolower(letter));
    return plain;
}

std::optional<bool> parse_flag(std::string_view word) {
    if (word.empty()) return std::nullopt;
    if (index_in("on|1|true|yes|y|enabled", word)) return true;
    return index_in("off|0|false|no|n|disabled", word) ? std::optional(false) : std::nullopt;
}

std::optional<Bytes> parse_size(std::string_view word) {
    double number = 0;
    const auto [rest, error] = std::from_chars(word.begin(), word.end(), number, std::chars_format::fixed);
    const auto unit = index_in("||b|k|kb|kib|m|mb|mib|g|gb|gib", {rest, word.end()});
    if (error != std::errc{} || !unit) return std::nullopt;
    number *= static_cast<double>(Bytes{1} << (*unit / 3 * 10));
    return number >= 0 && number < 0x1p62 ? std::optional(static_cast<Bytes>(number)) : std::nullopt;
}

std::span<const Setting> setting_table() { return table; }

std::string Setting::variable() const {
    std::string upper(prefix);
    for (const unsigned char letter : std::string_view(name))
        upper += static_cast<char>(std::toupper(letter));
    return upper;
}

std::string Setting::accepts() const {
    if (std::holds_alternative<bool Settings::*>(field)) return "on|off";
    if (std::holds_alternative<Duration Settings::*>(field)) return "a time from 1s to 15min";
    if (std::holds_alternative<Bytes Settings::*>(field))
        return least > 0 ? text("a size of at least ", least, ", such as 64k") : "a size, such as 64k";
    return std::holds_alternative<Choice Settings::*>(field) ? choices : "a name";
}

std::string Setting::show(const Settings& settings) const {
    if (const auto* flag = std::get_if<bool Settings::*>(&field)) return settings.**flag ? "on" : "off";
    if (const auto* size = std::get_if<Bytes Settings::*>(&field)) return text(settings.**size);
    if (const auto* time = std::get_if<Duration Settings::*>(&field))
        return text(std::chrono::duration<double>(settings.**time).count(), 's');
    if (const auto* word = std::get_if<std::string Settings::*>(&field)) return settings.**word;
    return words_of(choices).at((settings.*std::get<Choice Settings::*>(field)).index);
}

Settings read_settings(const HostSetting& host) {
    Settings settings;
    for (const Setting& row : table) {
        const char* variable = std::getenv(row.variable().c_str());
        std::string typed = variable != nullptr ? variable : "";
        if (normalised(typed).empty() && host) typed = host(row).value_or("");
        if (normalised(typed).empty()) typed = row.fallback;
        const auto store = [&](auto field) { return parse(row, normalised(typed), settings.*field); };
        if (!std::visit(store, row.field))
            fail(ErrorClass::arg, row.variable(), " is \"", typed, "\", but accepts ", row.accepts());
    }
    return settings;
}

std::vector<std::string> settings_in_environment() {
    std::vector<std::string> lines;
    for (const Setting& row : table)
        if (const char* value = std::getenv(row.variable().c_str()))
            lines.push_back(text(row.variable(), '=', value));
    return lines;
}

std::vector<std::string> unknown_variables() {
    std::vector<std::string> unknown;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view line = *entry;
        const std::string_view name = line.substr(0, line.find('='));
        const auto names_it = [&](const Setting& row) { return row.variable() == name; };
        if (name.starts_with(prefix) && std::none_of(table.begin(), table.end(), names_it))
            unknown.emplace_back(name);
    }
    return unknown;
}

}  // namespace sidewire
