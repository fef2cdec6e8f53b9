#include "host/common/comm_state.hpp"

#include "base/interface.hpp"
#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"
#include "host/common/startup.hpp"

namespace sidewire {

Standing CommState::standing() {
    if (membership_.standing != Standing::unknown) return membership_.standing;
    int inter = 0;
    check_host(PMPI_Comm_test_inter(comm_, &inter));
    if (inter != 0) return membership_.standing = Standing::hosts;
    membership_ = membership_of(Group(comm_));
    if (membership_.standing != Standing::hosts) return membership_.standing;
    if (host_vouches_for(comm_)) return membership_.standing = Standing::unsettled;
    if (counting())
        Runtime::note_hand_over("a communicator is", "not all its ranks are known to use Sidewire", false);
    return Standing::hosts;
}

HostCollectives* CommState::start_collectives(bool synchronises) {
    if (standing() == Standing::unsettled && synchronises) membership_ = agree(comm_, Purpose::collectives);
    if (!HostCollectives::started()) return nullptr;
    if (membership_.standing == Standing::served)
        collectives_ = std::make_unique<HostCollectives>(comm_);
    else
        count(Counter::collectives_to_host);
    return collectives_.get();
}

std::shared_ptr<const Team> CommState::team() {
    if (standing() == Standing::unsettled || standing() == Standing::windows_only)
        membership_ = agree(comm_, Purpose::window);
    return membership_.team;
}

}  // namespace sidewire
