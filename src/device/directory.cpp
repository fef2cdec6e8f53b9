#include "device/directory.hpp"

#include <sys/random.h>

#include <algorithm>
#include <numeric>

#include "device/descriptor.hpp"

namespace sidewire {

void Book::sort() const {
    std::iota(by_id().begin(), by_id().end(), 0);
    std::ranges::sort(by_id(), {}, [this](int index) { return entry(index).id; });
}

std::optional<int> Book::find(ProcessId id) const {
    const auto found =
        std::ranges::lower_bound(by_id(), id, {}, [this](int index) { return entry(index).id; });
    return found != by_id().end() && entry(*found).id == id ? std::optional(*found) : std::nullopt;
}

Directory::Directory(NodeId node, bool all_remote) : all_remote_(all_remote), self_(peers_.emplace_back()) {
    checked(getrandom(&self_.id, sizeof self_.id, 0), "draw a process id");
    self_.node = node;
    by_id_[self_.id] = &self_;
}

void Directory::add(const Book& book) {
    const std::lock_guard guard(mutex_);
    books_.push_back({book, books_.empty() ? 0 : books_.back().first_number + books_.back().book.size()});
    for (Peer& peer : peers_)
        if (peer.remote && peer.address.empty()) peer.address = address_of(peer.id);
}

std::optional<int> Directory::number_of(ProcessId id) const {
    const std::lock_guard guard(mutex_);
    for (const auto& [book, first_number] : books_)
        if (const auto index = book.find(id)) return first_number + *index;
    return std::nullopt;
}

ByteView Directory::address_of(ProcessId id) const {
    for (const auto& [book, first_number] : books_)
        if (const auto index = book.find(id)) return book.address(*index);
    return {};
}

Book::Entry Directory::entry(int number) const {
    const std::lock_guard guard(mutex_);
    const Shelved& shelved = std::ranges::upper_bound(books_, number, {}, &Shelved::first_number)[-1];
    return shelved.book.entry(number - shelved.first_number);
}

Peer& Directory::meet(const Book::Entry& process) {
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
