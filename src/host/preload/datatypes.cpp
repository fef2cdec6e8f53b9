#include "host/common/datatypes.hpp"

#include "host/preload/entry.hpp"

namespace sidewire {

SIDEWIRE_ENTRY(int, Type_free, MPI_Datatype* type) {
    const FreeingDatatype freeing;
    return host_Type_free(type);
}

}  // namespace sidewire
