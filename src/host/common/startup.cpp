#include "host/common/startup.hpp"

#include <algorithm>

#include "base/interface.hpp"
#include "host/common/comm_state.hpp"
#include "host/common/datatypes.hpp"
#include "host/common/errors.hpp"
#include "host/common/roll_call.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

// Its size and its first field never change, so that any two builds can tell each other apart.
struct Ballot {
    std::uint64_t build;
    std::uint8_t device_mode;
    bool wants_collectives;
    bool serves_collectives;
    bool has_gpu;
    bool failed;
    std::uint8_t unused[3];
};
static_assert(sizeof(Ballot) == 16);

// Whether a process serves collectives is settled once, since all its communicators rely on the answer.
struct Collectives {
    std::mutex mutex;
    bool refused = false;
    Runtime* served_by = nullptr;
};
constinit Collectives collectives;

Ballot own_ballot(Purpose purpose, std::string& failure) {
    const std::lock_guard guard(collectives.mutex);
    Ballot ballot{build_id(),
                  static_cast<std::uint8_t>(Runtime::settings().mode()),
                  Runtime::settings().collectives && !collectives.refused,
                  HostCollectives::started(),
                  gpu_runtime_loaded(),
                  false,
                  {}};
    try {
        if (ballot.wants_collectives || purpose == Purpose::window) Runtime::get();
        start_datatypes();
    } catch (const std::exception& error) {
        ballot.failed = true;
        failure = error.what();
    }
    return ballot;
}

void settle_collectives(bool serve) {
    const std::lock_guard guard(collectives.mutex);
    collectives.refused = !serve;
    if (!serve || std::exchange(collectives.served_by, &Runtime::get()) == &Runtime::get()) return;
    HostCollectives::start(
        *new Scheduler(Runtime::get().device()));  // like the device, it is never destroyed
}

class Vote {
public:
    Vote(MPI_Comm comm, Purpose purpose) : comm_(comm), purpose_(purpose), bootstrap_(comm) {}

    Membership hold() {
        std::string failure;
        ballots_ = bootstrap_.allgather(own_ballot(purpose_, failure));
        if (const auto rank = dissenter(&Ballot::build))
            return refuse(text("ranks 0 and ", *rank, " run different builds of Sidewire"));
        if (const auto rank = dissenter(&Ballot::device_mode))
            return refuse(text("ranks 0 and ", *rank, " differ in SIDEWIRE_DEVICE"));
        if (const auto rank = dissenter(&Ballot::wants_collectives))
            return refuse(text("ranks 0 and ", *rank, " differ in SIDEWIRE_COLLECTIVES, or in GPU use"));
        if (const auto rank = first_with(&Ballot::failed))
            return refuse(text("rank ", *rank, " cannot start its device: ", failure), *rank);

        const bool serve = ballots_[0].wants_collectives && !gpu_forbids_collectives();
        settle_collectives(serve);
        if (!serve && purpose_ == Purpose::collectives) return {Standing::windows_only};
        try {
            return {Standing::served, form_team(Runtime::get().device(), bootstrap_)};
        } catch (const Error& error) {
            return refuse(error.what());
        }
    }

private:
    template <class Test>
    std::optional<int> first_with(Test test) const {
        const auto found = std::ranges::find_if(ballots_, test);
        return found != ballots_.end() ? std::optional<int>(found - ballots_.begin()) : std::nullopt;
    }

    template <class Field>
    std::optional<int> dissenter(Field Ballot::*field) const {
        return first_with([&](const Ballot& ballot) { return ballot.*field != ballots_[0].*field; });
    }

    bool gpu_forbids_collectives() const {
        const auto rank = first_with(&Ballot::has_gpu);
        if (!rank || first_with(&Ballot::serves_collectives)) return false;
        Runtime::note_hand_over(
            "collectives are",
            text("rank ", *rank, " has a GPU runtime loaded, so its buffers may be GPU memory"),
            bootstrap_.rank() == 0);
        return true;
    }

    Membership refuse(const std::string& why, int speaker = 0) const {
        Runtime::note_hand_over(subject_of(comm_), why, bootstrap_.rank() == speaker);
        return {Standing::hosts};
    }

    MPI_Comm comm_;
    Purpose purpose_;
    HostBootstrap bootstrap_;
    std::vector<Ballot> ballots_;
};

}  // namespace

Membership agree(MPI_Comm comm, Purpose purpose) { return Vote(comm, purpose).hold(); }

Membership greet(MPI_Comm comm, Duration slack, MPI_Comm* copy) {
    return call_roll(comm, slack, copy) ? agree(comm, Purpose::collectives) : Membership{Standing::hosts};
}

bool start_job(Duration slack) {
    Runtime::set_world_rank(HostBootstrap(MPI_COMM_WORLD).rank());
    const Membership membership = greet(MPI_COMM_WORLD, slack, &Runtime::private_world());
    drop_process_sets();  // those of sessions, which lie within the world
    add_process_set(Group(MPI_COMM_WORLD), membership);
    CommState* world = membership.standing == Standing::served ? state_of(MPI_COMM_WORLD) : nullptr;
    if (HostCollectives* own = world != nullptr ? world->collectives(false) : nullptr) own->open_early();
    return membership.standing != Standing::hosts;
}

}  // namespace sidewire
