// The limit for transfers over TCP: a round trip of so many bytes and a short answer on a bare loopback
// socket, between two processes that poll it on a core each.
//
//   cc -O2 -D_GNU_SOURCE bench/socket.c -o socket && ./socket 8 18432 131072
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 24, ROUNDS = 9, ANSWER_BYTES = 8 };
static char buffer[MOST_BYTES];

static long checked(long result) {
    if (result >= 0) return result;
    perror("socket");
    exit(EXIT_FAILURE);
}

static void move(int connection, bool sends, long bytes) {
    for (long done = 0; done < bytes;) {
        const long moved = sends ? send(connection, buffer + done, bytes - done, MSG_DONTWAIT)
                                 : recv(connection, buffer + done, bytes - done, MSG_DONTWAIT);
        if (moved == 0) exit(EXIT_FAILURE);
        if (moved > 0 || errno != EAGAIN) done += checked(moved);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int connect_to_child(bool* is_origin) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    const int on = 1, listener = (int)checked(socket(AF_INET, SOCK_STREAM, 0));
    int connection = (int)checked(socket(AF_INET, SOCK_STREAM, 0));
    checked(bind(listener, (struct sockaddr*)&address, length));
    checked(listen(listener, 1));
    checked(getsockname(listener, (struct sockaddr*)&address, &length));
    checked(connect(connection, (struct sockaddr*)&address, length));
    *is_origin = checked(fork()) != 0;
    if (!*is_origin) {
        close(connection);
        connection = (int)checked(accept(listener, NULL, NULL));
    }
    checked(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(*is_origin ? 0 : 1, &core);
    checked(sched_setaffinity(0, sizeof core, &core));
    return connection;
}

int main(int argc, char** argv) {
    bool is_origin = false;
    const int connection = connect_to_child(&is_origin);
    for (int argument = 1; argument < argc; argument++) {
        const long bytes = strtol(argv[argument], NULL, 10);
        if (bytes < 1 || bytes > MOST_BYTES) {
            if (is_origin) fprintf(stderr, "%s is not a size from 1 to %d\n", argv[argument], MOST_BYTES);
            return EXIT_FAILURE;
        }
        const long trips = 4 + 50000000 / (bytes + 100000);
        double best = 1;
        for (int round = 0; round < ROUNDS; round++) {
            const double start = now();
            for (long trip = 0; trip < trips; trip++) {
                move(connection, is_origin, bytes);
                move(connection, !is_origin, ANSWER_BYTES);
            }
            const double took = (now() - start) / (double)trips;
            if (took < best) best = took;
        }
        if (is_origin) printf("%ld bytes: %.1f us\n", bytes, best * 1e6);
    }
    return 0;
}
