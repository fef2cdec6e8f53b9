// Unread datagrams count against their sender, so a long wait must send none to neighbours that are outside
// MPI.
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support.h"

static int control_socket(void) {
    for (int descriptor = 0;; descriptor++) {
        struct sockaddr_un address = {0};
        socklen_t length = sizeof address;
        CHECK(descriptor < 1024, "there is no control socket");
        if (getsockname(descriptor, (struct sockaddr*)&address, &length) == 0 &&
            address.sun_family == AF_UNIX && strncmp(address.sun_path + 1, "sidewire-", 9) == 0)
            return descriptor;
    }
}

// Rank 0 looks for lost ranks once a second while it waits for rank 1. The others are asleep until later.
static void a_long_wait_leaves_nothing_unread(void) {
    int unread = 0;
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2, rank, &pair);
    MPI_Barrier(pair);
    if (rank > 0) sleep_microseconds(rank == 1 ? 1300000 : 1700000);
    if (rank < 2) MPI_Barrier(pair);
    if (rank == 0) CHECK_EQUAL(ioctl(control_socket(), SIOCOUTQ, &unread), 0);
    CHECK_EQUAL(unread, 0);
    MPI_Comm_free(&pair);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(a_long_wait_leaves_nothing_unread, ONCE, 3)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
