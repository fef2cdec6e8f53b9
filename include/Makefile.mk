include_HEADERS = include/sidewire.h
pkginclude_HEADERS = include/sidewire/strided_calls.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = include/sidewire.pc
