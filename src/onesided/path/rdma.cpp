#include "onesided/path/rdma.hpp"

#include <algorithm>

#include "base/counters.hpp"

namespace sidewire {
namespace {

Peer& peer_of(const TargetState& state) { return state.dependency.team->peer(state.dependency.rank); }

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

bool Rdma::is_allowed(const TargetState& state) {
    const RdmaUse use = device_.settings().rdma_use();
    return use == RdmaUse::on ||
           (use == RdmaUse::automatic && device_.network().transport().has_rdma(peer_of(state)));
}

// Null while there is no credit.
Rdma::KeyRequest Rdma::ask_for_key(TargetState& state, Range range) {
    const Ask ask{Ask::Kind::key, state.window, range};
    Outbox& outbox = state.stream.outbox();
    std::byte* room = outbox.try_append(ServiceId::rdma, sizeof ask, sizeof(Grant));
    if (room == nullptr) return nullptr;
    std::memcpy(room, &ask, sizeof ask);
    awaited_.push_back(std::make_shared<Awaited>(Awaited{&peer_of(state), outbox.newest(), {}}));
    outbox.push();
    return awaited_.back();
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

Result Rdma::issue(TargetState& state, const Transfer& transfer, KeyRequest& key) {
    const Operation& operation = transfer.operation;
    const Bytes offset = operation.offset() + operation.target.layout->true_lower();
    if (!state.rdma) state.rdma = std::make_shared<RdmaState>();
    const std::shared_ptr<RdmaState> copies = state.rdma;
    std::optional<Release> lease;
    if (state.unchecked || !copies->asked) {
        if (!key) key = ask_for_key(state, {offset, offset + operation.target.size()});
        if (!key || !key->grant) return Result::retry;
        const Grant& grant = *key->grant;
        copies->asked = true;
        copies->base = grant.base;
        copies->key.assign(grant.key.begin(), grant.key.begin() + grant.key_bytes);
        if (state.unchecked) lease = {&peer_of(state), {Ask::Kind::release, state.window, {grant.begin, 0}}};
    }
    if (copies->key.empty()) return Result::declined;

    Request* request = transfer.request;
    if (request != nullptr) ++request->parts_missing;
    const auto done = [this, copies, lease, request, rank = state.dependency.rank](bool worked) {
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
        peer_of(state),
        {outward, {here, here + operation.moved()}, copies->base + offset, copies->key, done});
    count(Counter::rdma_operations);
    count(Counter::rdma_bytes, operation.moved());
    return Result::posted;
}

bool Rdma::try_finish(TargetState& state) {
    if (state.rdma->unfinished > 0) return false;
    if (std::exchange(state.rdma->failed, false)) state.failure.note(copy_failure(state.dependency.rank));
    return true;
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

    const auto [entry, fresh] =
        registered_.try_emplace({ask.window, extent->begin}, Registered{*extent, {}, {}});
    Registered& registered = entry->second;
    if (fresh)
        registered.registration = device_.network().transport().register_memory(
            {reinterpret_cast<std::byte*>(extent->begin), reinterpret_cast<std::byte*>(extent->end)});
    const std::vector<std::byte>& key = registered.registration.key;
    Grant grant{reinterpret_cast<Bytes>(exposure->base), extent->begin, key.size(), {}};
    // The extents differ if another region has taken the place of one that is still being retired.
    if (key.empty() || key.size() > grant.key.size() || registered.addresses != *extent) return {};
    std::copy(key.begin(), key.end(), grant.key.begin());
    if (exposure->dynamic) registered.leases.push_back(&origin);
    return grant;
}

void Rdma::end_lease(const Peer& origin, const Ask& ask) {
    const auto entry = registered_.find({ask.window, ask.range.begin});
    if (entry == registered_.end()) return;
    auto& leases = entry->second.leases;
    if (const auto lease = std::find(leases.begin(), leases.end(), &origin); lease != leases.end())
        leases.erase(lease);
}

bool Rdma::try_retire(WindowId window, Bytes begin) {
    const auto lapsed = [](const Peer* holder) { return holder->lost.load(std::memory_order_relaxed); };
    const auto entry = registered_.find({window, begin});
    if (entry != registered_.end() && !std::ranges::all_of(entry->second.leases, lapsed)) return false;
    registered_.erase({window, begin});
    return true;
}

void Rdma::withdraw(WindowId window) {
    registered_.erase(registered_.lower_bound({window, INT64_MIN}),
                      registered_.upper_bound({window, INT64_MAX}));
}

}  // namespace sidewire
