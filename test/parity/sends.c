// However a message was sent before a barrier, it is there afterwards.
#include "support.h"

enum { ROUNDS = 100, TAG = 5 };
enum { SEND, BSEND, ISEND, IBSEND, ISSEND, SENDRECV, REPLACE, START, STARTALL, ISENDRECV, LARGE_COUNT, WAYS };

static void send_by(int way, int* value, MPI_Request* request) {
    const MPI_Comm world = MPI_COMM_WORLD;
#define MESSAGE value, 1, MPI_INT, next_rank, TAG
#define NOTHING NULL, 0, MPI_INT, MPI_PROC_NULL, 0
    switch (way) {
        case SEND: MPI_Send(MESSAGE, world); break;
        case BSEND: MPI_Bsend(MESSAGE, world); break;
        case IBSEND: MPI_Ibsend(MESSAGE, world, request); break;
        case ISSEND: MPI_Issend(MESSAGE, world, request); break;
        case SENDRECV: MPI_Sendrecv(MESSAGE, NOTHING, world, MPI_STATUS_IGNORE); break;
        case REPLACE: MPI_Sendrecv_replace(MESSAGE, MPI_PROC_NULL, 0, world, MPI_STATUS_IGNORE); break;
        case START:
        case STARTALL:
            MPI_Send_init(MESSAGE, world, request);
            CHECK_EQUAL(way == START ? MPI_Start(request) : MPI_Startall(1, request), MPI_SUCCESS);
            break;
#if MPI_VERSION >= 4
        case ISENDRECV: MPI_Isendrecv(MESSAGE, NOTHING, world, request); break;
        case LARGE_COUNT: MPI_Isend_c(MESSAGE, world, request); break;
#endif
        default: MPI_Isend(MESSAGE, world, request);
    }
}

static void every_send_arrives_by_the_end_of_a_barrier(void) {
    static char buffer[64 * KIB];
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int round = 0; round < ROUNDS * WAYS; round++) {
        int sent = round, received = -1, found = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        send_by(round % WAYS, &sent, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Iprobe(previous_rank, TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(found, "the message of way %d is not there", round % WAYS);
        MPI_Recv(&received, 1, MPI_INT, previous_rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(received, round);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    void* detached;
    int size;
    MPI_Buffer_detach(&detached, &size);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(every_send_arrives_by_the_end_of_a_barrier, ONCE, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
