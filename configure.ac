AC_INIT([Sidewire], [0.1.0], [], [sidewire])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [stop at any compiler warning])])
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

SIDEWIRE_REQUIRE([HIGHWAY], [highway], [libhwy >= 1.0.3], [libhwy-dev])
SIDEWIRE_REQUIRE([HWLOC], [hwloc], [hwloc >= 2.1], [libhwloc-dev])
SIDEWIRE_REQUIRE([UCX], [ucx], [ucx >= 1.13], [libucx-dev])
AC_DEFINE_UNQUOTED([SIDEWIRE_UCX_LIBDIR], ["$UCX_LIBDIR"], [Where UCX is loaded from, unless the host has its own])
SIDEWIRE_MPI
PKG_CHECK_MODULES([GTEST], [gtest_main], [have_gtest=yes], [have_gtest=no])
AM_CONDITIONAL([HAVE_GTEST], [test "$have_gtest" = yes])

AC_CONFIG_FILES([Makefile include/sidewire.pc])
AC_OUTPUT
