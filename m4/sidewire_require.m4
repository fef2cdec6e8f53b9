# SIDEWIRE_REQUIRE(VARIABLE, option, pkg-config module, Debian package)
# Adds --with-option=PREFIX, and sets VARIABLE_CFLAGS, VARIABLE_LIBS and VARIABLE_LIBDIR.
AC_DEFUN([SIDEWIRE_REQUIRE], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2=PREFIX], [where $2 is installed])])
  sidewire_saved_path=$PKG_CONFIG_PATH
  AS_CASE([$with_$2],
    [no], [AC_MSG_ERROR([Sidewire cannot be built without $2 (Debian package: $4)])],
    [yes|""], [],
    [PKG_CONFIG_PATH=$with_$2/lib/pkgconfig:$with_$2/lib64/pkgconfig:$with_$2/lib/`$CC -print-multiarch`/pkgconfig
     AS_CASE([`$PKG_CONFIG --variable=pcfiledir "$3" 2>/dev/null`], ["${with_$2%/}"/*], [],
       [AC_MSG_ERROR([$3 is not under $with_$2 (Debian package: $4)])])])
  export PKG_CONFIG_PATH
  PKG_CHECK_MODULES([$1], [$3], [], [AC_MSG_ERROR([$3 was not found: install $4, or give --with-$2=PREFIX])])
  AC_SUBST([$1_LIBDIR], [`$PKG_CONFIG --variable=libdir "$3"`])
  PKG_CONFIG_PATH=$sidewire_saved_path
])
