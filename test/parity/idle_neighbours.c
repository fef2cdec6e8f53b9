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

// Rank 0 looks for lost ranks once a second while it waits.
static void a_long_wait_leaves_nothing_unread(void) {
    int unread = -1;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank > 0) sleep_microseconds(1500000);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(ioctl(control_socket(), SIOCOUTQ, &unread), 0);
    CHECK_EQUAL(unread, 0);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(a_long_wait_leaves_nothing_unread, ONCE, 3)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
