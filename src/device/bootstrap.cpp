#include "device/bootstrap.hpp"

#include <algorithm>

#include "device/wait.hpp"

namespace sidewire {
namespace {

using BusinessCard = AddressTable::Entry;

constexpr Bytes failed = -1;
constexpr Bytes unfinished = -2;

class WireUp {
public:
    WireUp(Device& device, Bootstrap& bootstrap)
        : device_(device), directory_(device.directory()), bootstrap_(bootstrap) {}

    std::shared_ptr<const Team> run() {
        exchange_cards();
        std::vector<Bytes> unknown_counts;
        do
            unknown_counts = agree("share memory with its node", [&] {
                return greet_neighbours() ? std::ssize(unknown_ranks_) : unfinished;
            });
        while (std::ranges::min(unknown_counts) == unfinished);
        if (std::ranges::max(unknown_counts) > 0) make_table(table_owner(unknown_counts));

        StridedRanges numbers;
        for (const BusinessCard& card : cards_) numbers.push_back(directory_.number_of(card.id).value_or(0));
        return std::make_shared<const Team>(device_, std::move(numbers), bootstrap_.rank());
    }

private:
    // Runs a step that may fail on some ranks only, and gathers its results, or fails on all.
    template <class Step>
    std::vector<Bytes> agree(const char* what, Step step) {
        Bytes result = failed;
        std::array<char, 160> cause{};
        try {
            result = step();
        } catch (const std::exception& error) {
            std::string_view(error.what()).copy(cause.data(), cause.size() - 1);
        }
        std::vector<Bytes> results = bootstrap_.allgather(result);
        const auto rank = std::ranges::find(results, failed) - results.begin();
        if (rank == std::ssize(results)) return results;
        const auto causes = bootstrap_.allgather(cause);
        fail(ErrorClass::other, "rank ", rank, " cannot ", what, ": ", causes[rank].data());
    }

    void exchange_cards() {
        cards_ = bootstrap_.allgather(BusinessCard{device_.self().id, device_.self().node});
        for (int rank = 0; rank < bootstrap_.size(); ++rank) {
            const AddressTable::Entry& process = cards_[rank];
            has_remote_ |= directory_.is_remote(process);
            if (process.node == device_.self().node) neighbours_.push_back(rank);
            if (!directory_.number_of(process.id)) unknown_ranks_.push_back(rank);
        }
    }

    Peer& peer(int rank) { return directory_.meet(cards_[rank]); }

    // For a while only, since a neighbour that has failed sends no greeting, and says so in the next
    // gathering.
    bool greet_neighbours() {
        const auto end = Clock::now() + std::chrono::milliseconds(200);
        bool all = false;
        Device::Guard guard = device_.lock();
        wait_until(device_, guard, {nullptr, any_rank}, [&] {
            all = true;
            for (const int rank : neighbours_) {
                all &= device_.node().greet(peer(rank));
                device_.failure_detector().require_alive(peer(rank), rank);
            }
            return all || Clock::now() > end;
        });
        return all;
    }

    // The ranks of a node that know no process yet, as at the start of a job, share the first one's table.
    int table_owner(std::span<const Bytes> unknown_counts) const {
        const auto knows_nobody = [&](int rank) { return unknown_counts[rank] == bootstrap_.size(); };
        return knows_nobody(bootstrap_.rank()) ? *std::ranges::find_if(neighbours_, knows_nobody)
                                               : bootstrap_.rank();
    }

    std::vector<std::byte> padded_address() {
        std::vector<std::byte> address;
        if (!has_remote_) return address;
        address.resize(std::ranges::max(agree("start UCX", [&] {
            const Device::Guard guard = device_.lock();
            const ByteView own = device_.network().transport().address();
            address.assign(own.begin(), own.end());
            return std::ssize(address);
        })));
        return address;
    }

    // In slices, so that the ranks which keep no address table never hold all addresses at once.
    void gather_addresses(ByteView own, const std::optional<AddressTable>& table) {
        const std::size_t most = std::max<std::size_t>(32, (1 << 20) / cards_.size());
        for (std::size_t done = 0, bytes = 0; done < own.size(); done += bytes) {
            bytes = std::min(most, own.size() - done);
            std::vector<std::byte> all(bytes * cards_.size());
            bootstrap_.allgather_bytes(own.subspan(done, bytes), all);
            for (int index = 0; table && index < table->size(); ++index)
                std::copy_n(&all[unknown_ranks_[index] * bytes], bytes, &table->address(index)[done]);
        }
    }

    // An address table is never freed: like the peers, it lasts as long as the device.
    std::optional<AddressTable> write_table(Bytes address_bytes) {
        const int size = static_cast<int>(unknown_ranks_.size());
        std::byte* memory =
            device_.arena()
                .allocate(AddressTable::bytes_for(size, address_bytes), cache_line, Arena::Need::essential)
                .release();
        if (memory == nullptr) return std::nullopt;
        const AddressTable table(memory, size, address_bytes);
        for (int index = 0; index < size; ++index) table.entry(index) = cards_[unknown_ranks_[index]];
        table.sort();
        return table;
    }

    void make_table(int owner) {
        const std::vector<std::byte> address = padded_address();
        const int size = static_cast<int>(unknown_ranks_.size());
        const bool owns = owner == bootstrap_.rank() && size > 0;
        const std::optional<AddressTable> own = owns ? write_table(std::ssize(address)) : std::nullopt;
        gather_addresses(address, own);
        const auto places = agree("keep its peers' addresses", [&] {
            if (owns && !own) fail(ErrorClass::no_mem, "it has no shared memory left");
            return own ? device_.arena().place_of(&own->entry(0)) : 0;
        });
        // No rank goes on, and sends, before all know where to reply.
        agree("read its peers' addresses", [&] {
            if (size == 0) return Bytes{0};
            const Device::Guard guard = device_.lock();
            ArenaView& arena = peer(owner).neighbour->arena();
            const Bytes bytes = AddressTable::bytes_for(size, std::ssize(address));
            directory_.add({&arena.get<std::byte>(places[owner]), size, std::ssize(address)});
            return bytes;
        });
    }

    Device& device_;
    Directory& directory_;
    Bootstrap& bootstrap_;
    std::vector<BusinessCard> cards_;
    std::vector<int> neighbours_;
    std::vector<int> unknown_ranks_;  // the ranks that are in no address table yet
    bool has_remote_ = false;
};

}  // namespace

std::shared_ptr<const Team> form_team(Device& device, Bootstrap& bootstrap) {
    return WireUp(device, bootstrap).run();
}

}  // namespace sidewire
