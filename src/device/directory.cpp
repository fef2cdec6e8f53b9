#include "device/directory.hpp"

#include <sys/random.h>

#include <algorithm>
#include <numeric>

#include "base/descriptor.hpp"

namespace sidewire {

void AddressTable::sort() const {
    std::iota(by_id().begin(), by_id().end(), 0);
    std::ranges::sort(by_id(), {}, [this](int index) { return entry(index).id; });
}

std::optional<int> AddressTable::find(ProcessId id) const {
    const auto found =
        std::ranges::lower_bound(by_id(), id, {}, [this](int index) { return entry(index).id; });
    return found != by_id().end() && entry(*found).id == id ? std::optional(*found) : std::nullopt;
}

Directory::Directory(NodeId node, bool all_remote) : all_remote_(all_remote), self_(peers_.emplace_back()) {
    checked(getrandom(&self_.id, sizeof self_.id, 0), "draw a process id");
    self_.node = node;
    by_id_[self_.id] = &self_;
}

void Directory::add(const AddressTable& table) {
    const std::lock_guard guard(mutex_);
    tables_.push_back(
        {table, tables_.empty() ? 0 : tables_.back().first_number + tables_.back().table.size()});
    for (Peer& peer : peers_)
        if (peer.remote && peer.address.empty()) peer.address = address_of(peer.id);
}

std::optional<int> Directory::number_of(ProcessId id) const {
    const std::lock_guard guard(mutex_);
    for (const auto& [table, first_number] : tables_)
        if (const auto index = table.find(id)) return first_number + *index;
    return std::nullopt;
}

ByteView Directory::address_of(ProcessId id) const {
    for (const auto& [table, first_number] : tables_)
        if (const auto index = table.find(id)) return table.address(*index);
    return {};
}

AddressTable::Entry Directory::entry(int number) const {
    const std::lock_guard guard(mutex_);
    const Numbered& numbered = std::ranges::upper_bound(tables_, number, {}, &Numbered::first_number)[-1];
    return numbered.table.entry(number - numbered.first_number);
}

Peer& Directory::meet(const AddressTable::Entry& process) {
    const std::lock_guard guard(mutex_);
    Peer*& known = by_id_[process.id];
    if (known == nullptr) {
        known = &peers_.emplace_back();
        known->id = process.id;
        known->node = process.node;
        known->index = static_cast<std::uint32_t>(peers_.size() - 1);
        known->remote = is_remote(process);
        if (known->remote) known->address = address_of(process.id);
    }
    return *known;
}

Peer* Directory::find(ProcessId id) {
    const auto number = number_of(id);
    return number ? &meet(entry(*number)) : nullptr;
}

}  // namespace sidewire
