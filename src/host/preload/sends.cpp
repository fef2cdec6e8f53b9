// The host sends the program's messages. They are only counted here, so that a served collective knows when
// the host has some to deliver. MPI_Ssend is left out, as its message has been matched when it returns.

#include "collective/interface.hpp"
#include "device/interface.h"
#include "host/preload/entry.hpp"

namespace sidewire {

#define SIDEWIRE_SEND(Name, weight, parameters, names)                       \
    SIDEWIRE_ENTRY(int, Name, const void* data, SIDEWIRE_LIST parameters) {  \
        if (to != MPI_PROC_NULL) count_host_sends(weight);                   \
        return host_##Name(data, count, type, to, tag, SIDEWIRE_LIST names); \
    }

// The last argument of all but a blocking send is a request or a status.
#define SIDEWIRE_MESSAGE(Size) Size count, MPI_Datatype type, int to, int tag
#define SIDEWIRE_BLOCKING(Name, Size) SIDEWIRE_SEND(Name, 1, (SIDEWIRE_MESSAGE(Size), MPI_Comm comm), (comm))
#define SIDEWIRE_NONBLOCKING(Name, Size, weight) \
    SIDEWIRE_SEND(Name, weight, (SIDEWIRE_MESSAGE(Size), MPI_Comm comm, void* last), (comm, last))
#define SIDEWIRE_REPLACE(Name, Size)                                                                    \
    SIDEWIRE_SEND(Name, 1, (SIDEWIRE_MESSAGE(Size), int from, int from_tag, MPI_Comm comm, void* last), \
                  (from, from_tag, comm, last))
#define SIDEWIRE_EXCHANGE(Name, Size)                                                                 \
    SIDEWIRE_SEND(Name, 1,                                                                            \
                  (SIDEWIRE_MESSAGE(Size), void* result, Size result_count, MPI_Datatype result_type, \
                   int from, int from_tag, MPI_Comm comm, void* last),                                \
                  (result, result_count, result_type, from, from_tag, comm, last))

// UCX holds the first synchronous message to a peer back until they have shaken hands, which only the host's
// own barrier is sure to finish.
#define SIDEWIRE_SEND_CALLS(suffix, Size)                         \
    SIDEWIRE_BLOCKING(Send##suffix, Size)                         \
    SIDEWIRE_BLOCKING(Bsend##suffix, Size)                        \
    SIDEWIRE_BLOCKING(Rsend##suffix, Size)                        \
    SIDEWIRE_NONBLOCKING(Isend##suffix, Size, 1)                  \
    SIDEWIRE_NONBLOCKING(Ibsend##suffix, Size, 1)                 \
    SIDEWIRE_NONBLOCKING(Irsend##suffix, Size, 1)                 \
    SIDEWIRE_NONBLOCKING(Issend##suffix, Size, HostTraffic::many) \
    SIDEWIRE_EXCHANGE(Sendrecv##suffix, Size)                     \
    SIDEWIRE_EXCHANGE(Isendrecv##suffix, Size)                    \
    SIDEWIRE_REPLACE(Sendrecv_replace##suffix, Size)              \
    SIDEWIRE_REPLACE(Isendrecv_replace##suffix, Size)
SIDEWIRE_SEND_CALLS(, int)
SIDEWIRE_SEND_CALLS(_c, MPI_Count)

// Nothing tells a persistent send from a receive.
SIDEWIRE_ENTRY(int, Start, MPI_Request* request) {
    count_host_sends(1);
    return host_Start(request);
}

SIDEWIRE_ENTRY(int, Startall, int count, MPI_Request* requests) {
    count_host_sends(count);
    return host_Startall(count, requests);
}

}  // namespace sidewire
