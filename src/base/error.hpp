#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace sidewire {

// The standard's error classes that the device raises. Each host maps them to its own numbers.
enum class ErrorClass : std::uint8_t {
    arg,
    assertion,
    base,
    buffer,
    count,
    disp,
    group,
    info_value,
    intern,
    keyval,
    locktype,
    no_mem,
    op,
    other,
    rank,
    rma_attach,
    rma_flavor,
    rma_range,
    rma_shared,
    rma_sync,
    size,
    truncate,
    type,
    win,
};

class Error : public std::runtime_error {
public:
    Error(ErrorClass kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
    ErrorClass kind() const { return kind_; }

private:
    ErrorClass kind_;
};

template <class... Parts>
std::string text(const Parts&... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

// Out of line and cold, so that a check costs its caller one branch.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass kind, Parts... parts) {
    throw Error(kind, text(parts...));
}

}  // namespace sidewire
