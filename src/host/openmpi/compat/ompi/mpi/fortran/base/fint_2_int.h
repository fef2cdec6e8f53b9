#pragma once

/* Open MPI's op.h includes this header, which Debian does not ship, for a function that we never call. */
#define OMPI_INT_2_FINT(value) (value)
