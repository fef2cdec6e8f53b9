/* Asking through MPI_Type_get_contents costs a tenth of a small transfer with a new type. */

#include "ompi_config.h"

#include "host/openmpi/glue.h"
#include "ompi/datatype/ompi_datatype.h"

/* What a datatype's `args` points to throughout Open MPI 4.1, whose headers leave it out. */
typedef struct {
    int32_t references;
    int32_t combiner;
    size_t packed_size;
    int32_t integers;
    int32_t addresses;
    int32_t types;
    const int* ints;
    const MPI_Aint* aints;
    const MPI_Datatype* children;
} Arguments;

bool sidewire_peek_description(MPI_Datatype type, sidewire_description* description) {
    const Arguments* made_from = type->args;
    if (made_from == NULL) return false;
    *description =
        (sidewire_description){made_from->combiner, made_from->integers, made_from->addresses, 0,
                               made_from->types,    made_from->ints,     made_from->aints,     NULL,
                               made_from->children};
    return true;
}
