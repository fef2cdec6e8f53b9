bin_PROGRAMS += sidewire
sidewire_SOURCES = \
	src/host/preload/loader/environment.c \
	src/tools/commands.hpp \
	src/tools/hosts.cpp \
	src/tools/hosts.hpp \
	src/tools/launch.cpp \
	src/tools/main.cpp
sidewire_CPPFLAGS = $(AM_CPPFLAGS) -DSIDEWIRE_BINDIR='"$(bindir)"' -DSIDEWIRE_LIBDIR='"$(libdir)"'
sidewire_LDADD = libcore.la
