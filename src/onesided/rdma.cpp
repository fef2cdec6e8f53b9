#include "onesided/rdma.hpp"

#include <algorithm>

#include "device/counters.hpp"

namespace sidewire {
namespace {

Peer& peer_of(const Route& route) { return route.vigil.team->peer(route.vigil.rank); }

Error copy_failure(int rank) {
    return {ErrorClass::other, text("an RDMA transfer with rank ", rank, " failed")};
}

// The addresses that are registered together with an access, if it is a valid one.
std::optional<Range> extent_around(const Exposure& exposure, ArenaView& arena, Range range) {
    const auto base = reinterpret_cast<Bytes>(exposure.base);
    if (!exposure.dynamic)
        return exposure.size > 0 ? std::optional(Range{base, base + exposure.size}) : std::nullopt;
    const auto region = RegionReader(exposure.control->regions, arena).find(range.begin);
    if (!region || range.end > region->end) return std::nullopt;
    return Range{region->begin, region->end};
}

}  // namespace

bool Rdma::wanted(const Route& route, const Operation& operation) {
    Peer& peer = peer_of(route);
    const RdmaUse use = device_.settings().rdma_use();
    if (use == RdmaUse::off || !peer.remote || is_atomic(operation.verb)) return false;
    if (!operation.target.layout->dense() || !operation.origin.layout->dense() ||
        !operation.result.layout->dense())
        return false;
    return use == RdmaUse::on || device_.network().transport().has_rdma(peer);
}

Rdma::Grant Rdma::ask_for_key(Device::Guard& guard, Route& route, Range range) {
    const Ask ask{Ask::Kind::key, route.window, range};
    Outbox& outbox = route.stream.outbox();
    std::byte* room = nullptr;
    wait_until(device_, guard, route.vigil, [&] {
        return (room = outbox.try_append(ServiceId::rdma, sizeof ask, sizeof(Grant))) != nullptr;
    });
    std::memcpy(room, &ask, sizeof ask);
    const auto awaited = std::make_shared<Awaited>(Awaited{&peer_of(route), outbox.newest(), {}});
    awaited_.push_back(awaited);
    outbox.push();
    wait_until(device_, guard, route.vigil, [&] { return awaited->grant.has_value(); });
    return awaited->grant.value_or(Grant{});
}

void Rdma::answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) {
    std::erase_if(awaited_, [&](const std::shared_ptr<Awaited>& awaited) {
        if (awaited->peer != &by || awaited->packet != packet) return false;
        Grant& grant = awaited->grant.emplace(Grant{});
        if (accepted) std::memcpy(&grant, reply.data(), sizeof grant);
        if (grant.key_bytes > grant.key.size()) grant.key_bytes = 0;
        return true;
    });
}

bool Rdma::start(Device::Guard& guard, Route& route, const Operation& operation, bool wants_request,
                 Request*& request) {
    const Bytes offset = operation.offset() + operation.target.layout->true_lower();
    if (!route.rdma) route.rdma = std::make_shared<RdmaRoute>();
    const std::shared_ptr<RdmaRoute> copies = route.rdma;
    // Messages of an earlier epoch may not have been applied yet.
    const PacketNumber earlier = route.stream.horizon(route);
    wait_until(device_, guard, route.vigil, [&] { return route.stream.outbox().settle(earlier); });

    std::optional<Release> lease;
    if (route.unchecked || !copies->asked) {
        const Grant grant = ask_for_key(guard, route, {offset, offset + operation.target.size()});
        copies->asked = true;
        copies->base = grant.base;
        copies->key.assign(grant.key.begin(), grant.key.begin() + grant.key_bytes);
        if (route.unchecked) lease = {&peer_of(route), {Ask::Kind::release, route.window, {grant.begin, 0}}};
    }
    if (copies->key.empty()) return false;

    if (wants_request) request = new Request{2, {}, nullptr};
    const auto done = [this, copies, lease, request, rank = route.vigil.rank](bool worked) {
        --copies->unfinished;
        copies->failed |= !worked && request == nullptr;
        if (request != nullptr && !worked) request->error = copy_failure(rank);
        if (request != nullptr) device_.finished().add_part(request);
        if (!lease) return;
        releases_.push_back(*lease);
        device_.activate(ServiceId::rdma);
    };
    const bool outward = operation.verb == Verb::put;
    std::byte* here = first_byte(outward ? operation.origin : operation.result);
    ++copies->unfinished;
    device_.network().transport().copy(
        peer_of(route),
        {outward, {here, here + operation.moved()}, copies->base + offset, copies->key, done});
    count(Counter::rdma_operations);
    count(Counter::rdma_bytes, operation.moved());
    return true;
}

void Rdma::await_copies(Device::Guard& guard, Route& route) {
    wait_until(device_, guard, route.vigil, [&] { return route.rdma->unfinished == 0; });
    if (std::exchange(route.rdma->failed, false)) route.failure.note(copy_failure(route.vigil.rank));
}

bool Rdma::advance() {
    std::erase_if(releases_, [this](const Release& release) { return try_release(release); });
    return !releases_.empty();
}

bool Rdma::try_release(const Release& release) {
    Outbox& outbox = device_.outbox(*release.peer);
    std::byte* room = outbox.try_append(ServiceId::rdma, sizeof release.ask);
    if (room == nullptr) return release.peer->lost.load(std::memory_order_relaxed);
    std::memcpy(room, &release.ask, sizeof release.ask);
    outbox.push();
    return true;
}

bool Rdma::serve(Peer& from, ByteView request, ByteSpan reply) {
    Ask ask{};
    if (request.size() != sizeof ask || !from.remote) return false;
    std::memcpy(&ask, request.data(), sizeof ask);
    if (ask.kind == Ask::Kind::release && reply.empty()) {
        end_lease(from, ask);
        return true;
    }
    if (ask.kind != Ask::Kind::key || reply.size() != sizeof(Grant)) return false;
    const Grant answer = grant(from, ask);
    std::memcpy(reply.data(), &answer, sizeof answer);
    return true;
}

Rdma::Grant Rdma::grant(const Peer& origin, const Ask& ask) {
    const Exposure* exposure = server_.find(ask.window);
    if (exposure == nullptr || exposure->control == nullptr || device_.settings().rdma_use() == RdmaUse::off)
        return {};
    const std::optional<Range> extent = extent_around(*exposure, device_.arena().view(), ask.range);
    if (!extent) return {};

    const auto [entry, fresh] = enrolled_.try_emplace({ask.window, extent->begin}, Enrolled{*extent, {}, {}});
    Enrolled& enrolled = entry->second;
    if (fresh)
        enrolled.registration = device_.network().transport().enrol(
            {reinterpret_cast<std::byte*>(extent->begin), reinterpret_cast<std::byte*>(extent->end)});
    const std::vector<std::byte>& key = enrolled.registration.key;
    Grant grant{reinterpret_cast<Bytes>(exposure->base), extent->begin, key.size(), {}};
    // The extents differ if another region has taken the place of one that is still being retired.
    if (key.empty() || key.size() > grant.key.size() || enrolled.addresses != *extent) return {};
    std::copy(key.begin(), key.end(), grant.key.begin());
    if (exposure->dynamic) enrolled.leases.push_back(&origin);
    return grant;
}

void Rdma::end_lease(const Peer& origin, const Ask& ask) {
    const auto entry = enrolled_.find({ask.window, ask.range.begin});
    if (entry == enrolled_.end()) return;
    auto& leases = entry->second.leases;
    if (const auto lease = std::find(leases.begin(), leases.end(), &origin); lease != leases.end())
        leases.erase(lease);
}

void Rdma::retire(Device::Guard& guard, const Vigil& vigil, WindowId window, Bytes begin) {
    const auto lapsed = [](const Peer* holder) { return holder->lost.load(std::memory_order_relaxed); };
    wait_until(device_, guard, vigil, [&] {
        const auto entry = enrolled_.find({window, begin});
        return entry == enrolled_.end() ||
               std::all_of(entry->second.leases.begin(), entry->second.leases.end(), lapsed);
    });
    enrolled_.erase({window, begin});
}

void Rdma::withdraw(WindowId window) {
    enrolled_.erase(enrolled_.lower_bound({window, INT64_MIN}), enrolled_.upper_bound({window, INT64_MAX}));
}

}  // namespace sidewire
