# SIDEWIRE_TRY_ADAPTER(ABI, preprocessor flags, condition)
# Takes these flags for the ABI's adapter, if it has none yet and the mpi.h that they find meets the condition.
AC_DEFUN([SIDEWIRE_TRY_ADAPTER], [
  sidewire_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$2 $CPPFLAGS"
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <mpi.h>
#if !($3)
#error another ABI
#endif]])], [sidewire_fits=yes; : "${ADAPTER_$1_CPPFLAGS:=$2}"])
  CPPFLAGS=$sidewire_saved_cppflags
])

# SIDEWIRE_MPI
# Finds an mpi.h for each ABI: where pkg-config and mpicc point, and then under the prefixes of --with-mpi.
# An adapter needs nothing else of its host. Also finds the internal headers that the components need.
AC_DEFUN([SIDEWIRE_MPI], [
  AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=PREFIX@<:@,PREFIX...@:>@],
    [MPI libraries to build for, beside those that pkg-config and mpicc know])])
  AS_CASE([$with_mpi], [no], [AC_MSG_ERROR([Sidewire cannot be built without an MPI library])], [yes], [with_mpi=])
  sidewire_named=`echo "$with_mpi" | sed 's|/*,|/include |g; s|\(@<:@^ /@:>@\)/*$|\1/include|'`
  sidewire_known=`{ $PKG_CONFIG --cflags-only-I mpich; $PKG_CONFIG --cflags-only-I ompi-c; mpicc -show; } 2>/dev/null |
    tr -d '"' | tr ' ' '\n' | sed -n 's/^-I//p'`
  for sidewire_folder in $sidewire_known $sidewire_named; do
    sidewire_fits=no
    AS_IF([test -f "$sidewire_folder/mpi.h"], [
      sidewire_flags="-DMPICH_SKIP_MPICXX -DOMPI_SKIP_MPICXX -I$sidewire_folder"
      SIDEWIRE_TRY_ADAPTER([MPICH], [$sidewire_flags], [defined MPICH && MPI_VERSION >= 4])
      SIDEWIRE_TRY_ADAPTER([OPENMPI], [$sidewire_flags], [defined OPEN_MPI && OMPI_MAJOR_VERSION >= 4])
      SIDEWIRE_TRY_ADAPTER([ABI], [-DMPI_ABI $sidewire_flags], [defined MPI_ABI_VERSION && !defined MPICH])])
    AS_CASE(["$sidewire_fits $sidewire_named "], [no*" $sidewire_folder "*],
      [AC_MSG_ERROR([$sidewire_folder has no mpi.h of Open MPI 4, MPICH 4, a later one, or the standard ABI])])
  done
  AS_IF([test -z "$ADAPTER_MPICH_CPPFLAGS$ADAPTER_OPENMPI_CPPFLAGS$ADAPTER_ABI_CPPFLAGS"],
    [AC_MSG_ERROR([no MPI library was found: install libopenmpi-dev or libmpich-dev, or give --with-mpi=PREFIX])])
  m4_foreach([abi], [[MPICH], [OPENMPI], [ABI]], [
    AC_MSG_CHECKING([for the headers of the abi adapter])
    sidewire_folder=${ADAPTER_[]abi[]_CPPFLAGS##*-I}
    AC_MSG_RESULT([${sidewire_folder:-none}])
    AC_SUBST(ADAPTER_[]abi[]_CPPFLAGS)
    AM_CONDITIONAL(ADAPTER_[]abi, [test -n "$ADAPTER_[]abi[]_CPPFLAGS"])])
  SIDEWIRE_OPENMPI
])
