# SIDEWIRE_OPENMPI
# Finds an Open MPI 4.1 with its internal headers, to build the components against.
AC_DEFUN([SIDEWIRE_OPENMPI], [
  have_openmpi_headers=no
  PKG_CHECK_MODULES([OPENMPI], [ompi-c >= 4.1 ompi-c < 5], [
    OPENMPI_CPPFLAGS="-DOMPI_SKIP_MPICXX `echo " $OPENMPI_CFLAGS" | sed 's/ -I/ -isystem /g'`"
    sidewire_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $OPENMPI_CPPFLAGS"
    AC_CHECK_HEADER([ompi/mca/osc/osc.h], [have_openmpi_headers=yes], [], [#include <ompi_config.h>])
    CPPFLAGS=$sidewire_saved_cppflags], [:])
  AC_SUBST([OPENMPI_CPPFLAGS])
  AM_CONDITIONAL([HAVE_OPENMPI_HEADERS], [test $have_openmpi_headers = yes])
])
