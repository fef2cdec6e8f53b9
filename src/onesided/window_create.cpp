// Making a window: each rank sets up its own part, and one exchange tells all ranks of all parts, or
// of a reason to give up.

#include <numeric>

#include "base/loaded_libraries.hpp"
#include "device/memory/available.hpp"
#include "onesided/window.hpp"

namespace sidewire {
namespace {

constexpr Bytes unknown = -1;

struct Offer {
    Bytes size;
    Bytes disp_unit;
    Bytes address;
    Place memory;
    Place control;
    Bytes needed;     // what the rank has allocated and not yet touched
    Bytes available;  // to it, or unknown
    WindowId id;
    bool failed;
    ErrorClass failure;
    bool gpu;
    bool lacks_resources;
    FenceStyle fence_style;
};

void check_spec(const WindowSpec& spec) {
    if (spec.size < 0) fail(ErrorClass::size, "a window cannot have ", spec.size, " bytes");
    if (spec.disp_unit <= 0) fail(ErrorClass::disp, "the displacement unit cannot be ", spec.disp_unit);
    if (spec.alignment <= 0 || !std::has_single_bit(static_cast<std::uint64_t>(spec.alignment)))
        fail(ErrorClass::info_value, "mpi_minimum_memory_alignment must be a power of two");
    if (spec.flavour != Flavour::create && spec.size > Arena::longest_block)
        fail(ErrorClass::no_mem, "the window needs ", spec.size, " bytes, and the limit is ",
             Arena::longest_block);
}

// Shared pages are charged when first touched, and by then the only answer is a signal. Whether a window that
// does not fit fails at once or may stay sparse is for the host to say. Empty if it fits.
std::string memory_shortage(const Team& team, std::span<const Offer> offers) {
    if (std::all_of(offers.begin(), offers.end(),
                    [](const Offer& offer) { return offer.available == unknown; }))
        return {};
    std::unordered_map<NodeId, Bytes> needed;
    for (int rank = 0; rank < team.size(); ++rank) needed[team.process(rank).node] += offers[rank].needed;
    for (int rank = 0; rank < team.size(); ++rank) {
        const Bytes on_node = needed[team.process(rank).node];
        if (offers[rank].available != unknown && on_node > offers[rank].available)
            return text("the windows on the node of rank ", rank, " need more memory than it has left");
    }
    return {};
}

}  // namespace

class Window::Builder {
public:
    Builder(Window& window, Bootstrap& bootstrap)
        : window_(window),
          targets_(window.targets_),
          device_(targets_.device()),
          team_(targets_.team()),
          spec_(window.spec_),
          arena_(device_.arena()),
          bootstrap_(bootstrap) {}

    // Why the window is left to the host, or nothing.
    std::string build() {
        // Ranks in separate containers of a node may still share memory by the host's means.
        if (spec_.flavour == Flavour::shared && !team_.on_one_node())
            return "its ranks are not all on one node, in one network namespace";
        if (spec_.flavour == Flavour::shared) agree_on_shared_layout();
        const std::vector<Offer> offers = bootstrap_.allgather(make_offer());
        for (int rank = 0; rank < team_.size(); ++rank) {
            if (own_failure_) throw Error(*own_failure_);
            if (offers[rank].failed)
                fail(offers[rank].failure, "rank ", rank, " cannot make its part of the window");
        }
        for (int rank = 0; rank < team_.size(); ++rank)
            if (offers[rank].gpu)
                return text(
                    "rank ", rank,
                    " has a GPU runtime loaded, so its buffers may be GPU memory (see SIDEWIRE_GPU_BUFFERS)");
        for (int rank = 0; rank < team_.size(); ++rank)
            if (offers[rank].lacks_resources)
                return text("rank ", rank, " is at a limit on memory, address space, file size or threads");
        if (std::string shortage = memory_shortage(team_, offers); !shortage.empty()) return shortage;
        return map_targets(offers) ? "" : "a rank has no address space left to map it";
    }

private:
    // In a contiguous window, rank 0 allocates for all.
    void agree_on_shared_layout() {
        const auto wishes =
            bootstrap_.allgather(std::array<Bytes, 3>{spec_.size, spec_.alignment, spec_.contiguous});
        spec_.contiguous =
            std::any_of(wishes.begin(), wishes.end(), [](const auto& wish) { return wish[2] != 0; });
        if (!spec_.contiguous) return;
        starts_.push_back(0);
        for (const auto& [size, alignment, contiguous] : wishes) {
            constexpr Bytes past_any_memory = Bytes{1} << 61;
            starts_.push_back(
                std::min(starts_.back() + std::clamp<Bytes>(size, 0, past_any_memory), past_any_memory));
            if (team_.rank() == 0 && std::has_single_bit(static_cast<std::uint64_t>(alignment)))
                block_alignment_ = std::max(block_alignment_, alignment);
        }
    }

    Offer make_offer() {
        Offer offer{spec_.size,
                    spec_.disp_unit,
                    0,
                    nowhere,
                    nowhere,
                    0,
                    unknown,
                    targets_.id(),
                    false,
                    {},
                    gpu_runtime_loaded(),
                    false,
                    window_.fence_.style_needed(spec_.flavour == Flavour::shared)};
        try {
            check_spec(spec_);
            offer.lacks_resources = !set_up(offer);
        } catch (const Error& error) {
            own_failure_ = error;
            offer.failed = true;
            offer.failure = error.kind();
        }
        return offer;
    }

    bool set_up(Offer& offer) try {
        set_up_memory(offer);
        set_up_control(offer);
        const bool unmapped = spec_.flavour == Flavour::dynamic ||
                              (spec_.size > 0 && offer.memory == nowhere && starts_.empty());
        if (team_.has_remote() || (unmapped && team_.size() > 1)) device_.start_serving();
        return true;
    } catch (const std::exception&) {
        return false;
    }

    // As the hosts' is, for a rank that is alone on its node.
    std::byte* allocate_privately(Bytes bytes, Bytes alignment) {
        window_.private_memory_.reset(std::calloc(bytes + alignment, 1));
        if (!window_.private_memory_) throw std::bad_alloc();
        return reinterpret_cast<std::byte*>(
            round_up(reinterpret_cast<Bytes>(window_.private_memory_.get()), alignment));
    }

    std::byte* allocate_memory(Offer& offer) {
        const Bytes bytes = starts_.empty() ? spec_.size : starts_.back();
        // Programs protect and advise the whole pages that hosts give them.
        const Bytes alignment = std::max({spec_.alignment, block_alignment_, bytes >= page ? page : 1});
        const bool mapped_by_others =
            team_.neighbours().size() > 1 && (team_.shares_memory() || spec_.flavour == Flavour::shared);
        if (!mapped_by_others) return allocate_privately(bytes, alignment);
        offer.needed = bytes;
        if (bytes >= smallest_checked_allocation) {
            offer.needed += arena_.untouched();
            offer.available = available_memory();
        }
        window_.memory_ = arena_.block(bytes, alignment, Arena::Need::optional);
        return window_.memory_.get();
    }

    void set_up_memory(Offer& offer) {
        const bool allocates = spec_.flavour == Flavour::allocate || spec_.flavour == Flavour::shared;
        base_ = allocates && (starts_.empty() || team_.rank() == 0) ? allocate_memory(offer)
                                                                    : static_cast<std::byte*>(spec_.base);
        offer.address = reinterpret_cast<Bytes>(base_);
        if (base_ != nullptr) offer.memory = arena_.place_of(base_, spec_.size);
    }

    Striping striping_of(Bytes size) const {
        return spec_.flavour == Flavour::dynamic ? Striping::for_addresses() : Striping::for_size(size);
    }

    Signals signals() const { return {team_.size(), static_cast<int>(team_.neighbours().size())}; }

    void set_up_control(Offer& offer) {
        const Striping striping = striping_of(spec_.size);
        window_.control_ =
            arena_.block(Control::bytes_for(striping, signals()), cache_line, Arena::Need::optional);
        auto* control = reinterpret_cast<Control*>(window_.control_.get());
        offer.control = arena_.place_of(control);
        if (spec_.flavour == Flavour::dynamic) window_.regions_.emplace(control->regions, arena_);

        const Device::Guard guard = device_.lock();
        Exposure& exposure = targets_.exposure;
        exposure.base = base_;
        exposure.size = spec_.size;
        exposure.dynamic = spec_.flavour == Flavour::dynamic;
        exposure.striping = striping;
        exposure.signals = signals();
        exposure.control = control;
    }

    std::byte* hold(ArenaView& arena, Place place, Bytes bytes) {
        return window_.holds_.emplace_back(arena.hold(place, bytes)).get();
    }

    // False if there is no address space for it.
    bool map_target(int rank, std::span<const Offer> offers) {
        const Offer& offer = offers[rank];
        const Peer& peer = team_.peer(rank);
        Target& target = targets_[rank];
        // Loads and stores reach a shared window whatever the path, so its control blocks are mapped too.
        if (peer.remote && spec_.flavour != Flavour::shared) return true;

        target.size = offer.size;
        target.disp_unit = offer.disp_unit;
        target.striping = striping_of(offer.size);
        target.address = offer.address;
        targets_.mapped_ranks.push_back(rank);
        ArenaView& arena = peer.neighbour->arena();
        target.arena = &arena;
        target.control = reinterpret_cast<Control*>(arena.at(offer.control));
        if (!starts_.empty()) {
            if (rank == 0 && team_.rank() != 0) base_ = hold(arena, offer.memory, starts_.back());
            if (base_ == nullptr) return false;
            target.memory = base_ + starts_[rank];
        } else if (rank == team_.rank()) {
            target.memory = base_;
        } else if (offer.memory != nowhere) {
            target.memory = hold(arena, offer.memory, offer.size);
            if (target.memory == nullptr) return false;
        }
        // A window at MPI_BOTTOM has its memory at address 0.
        target.direct =
            (target.memory != nullptr || (rank == team_.rank() && spec_.flavour != Flavour::dynamic)) &&
            !peer.remote;
        return target.control != nullptr;
    }

    // False, on all ranks, if any has no address space for the window.
    bool map_targets(std::span<const Offer> offers) {
        bool mapped = true;
        bool maps_memory = false;
        bool needs_messages = team_.has_remote() || spec_.flavour == Flavour::dynamic;
        for (const int rank : team_.neighbours()) mapped &= map_target(rank, offers);
        for (const Offer& offer : offers) {
            targets_.ids.push_back(static_cast<std::uint32_t>(offer.id));
            if (team_.has_remote()) {
                targets_.sizes.push_back(offer.size);
                targets_.disp_units.push_back(offer.disp_unit);
            }
            maps_memory |= offer.memory != nowhere && team_.shares_memory();
            needs_messages |= offer.size > 0 && offer.memory == nowhere && starts_.empty();
        }
        if (!starts_.empty()) {
            const Device::Guard guard = device_.lock();
            targets_.exposure.base = targets_[team_.rank()].memory;
        }
        // A control block alone lies in what a neighbour has mapped already, but for the rare time that
        // the arena has grown. Then a failure is this rank's alone, as one of malloc would be.
        if (spec_.flavour == Flavour::shared || maps_memory) {
            const auto all = bootstrap_.allgather(static_cast<std::uint8_t>(mapped));
            if (std::count(all.begin(), all.end(), 0) > 0) return false;
        }
        if (!mapped) fail(ErrorClass::no_mem, "no address space is left to map the window");

        needs_messages = needs_messages && team_.size() > 1;
        if (needs_messages) prepare_messages(offers);
        window_.calls_per_poll_ = needs_messages ? 64 : 1024;
        return true;
    }

    void prepare_messages(std::span<const Offer> offers) {
        window_.fence_.use(std::ranges::max(offers, {}, &Offer::fence_style).fence_style);
        device_.start_serving();
    }

    Window& window_;
    Targets& targets_;
    Device& device_;
    const Team& team_;
    WindowSpec& spec_;
    Arena& arena_;
    Bootstrap& bootstrap_;
    std::vector<Bytes> starts_;  // of each rank's part in a contiguous shared window, and then its end
    std::byte* base_ = nullptr;
    Bytes block_alignment_ = cache_line;
    std::optional<Error> own_failure_;
};

std::unique_ptr<Window> Window::create(Engine& engine, std::shared_ptr<const Team> team, Bootstrap& bootstrap,
                                       const WindowSpec& spec, std::string& declined) {
    std::unique_ptr<Window> window(new Window(engine, std::move(team), spec));
    declined = Builder(*window, bootstrap).build();
    count(declined.empty() ? Counter::windows : Counter::windows_to_host);
    return declined.empty() ? std::move(window) : nullptr;
}

}  // namespace sidewire
