#pragma once

#include "device/team.hpp"

namespace sidewire {

// The host's communicator, for as long as one collective call on it lasts.
class Bootstrap {
public:
    virtual int rank() const = 0;
    virtual int size() const = 0;
    virtual void allgather_bytes(ByteView mine, ByteSpan all) = 0;

    template <class T>
    std::vector<T> allgather(const T& mine) {
        std::vector<T> all(size());
        allgather_bytes(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
        return all;
    }

protected:
    ~Bootstrap() = default;
};

// Collective, among ranks of one build and SIDEWIRE_DEVICE: they learn of each other. Throws alike on all if
// they cannot work together.
std::shared_ptr<const Team> form_team(Device& device, Bootstrap& bootstrap);

}  // namespace sidewire
