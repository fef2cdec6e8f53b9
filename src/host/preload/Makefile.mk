# One library is preloaded, under a name for each ABI and one for any. It loads the adapter that fits.
loaderdir = $(libdir)
loader_LTLIBRARIES = libsidewire-auto.la
libsidewire_auto_la_SOURCES = \
	src/host/preload/loader/calls.h \
	src/host/preload/loader/environment.c \
	src/host/preload/loader/environment.h \
	src/host/preload/loader/exports.c \
	src/host/preload/loader/exports.h \
	src/host/preload/loader/jumps.c \
	src/host/preload/loader/loader.c \
	src/host/preload/loader/loader.h \
	src/host/preload/loader/narrowing.c \
	src/host/preload/loader/objects.c \
	src/host/preload/loader/objects.h \
	src/host/preload/loader/process_calls.h \
	src/host/preload/loader/sanitizers.c \
	src/host/preload/loader/stand_ins.c \
	src/host/preload/loader/stand_ins.h \
	src/host/preload/loader/words.h
libsidewire_auto_la_CFLAGS = $(AM_CFLAGS)
libsidewire_auto_la_LIBADD = -ldl -lpthread
libsidewire_auto_la_LDFLAGS = -module -avoid-version

adapter_sources = $(host_common_sources) $(adapter_process_sources) \
	src/host/preload/abi.hpp \
	src/host/preload/access.cpp \
	src/host/preload/alloc_mem.cpp \
	src/host/preload/attributes.cpp \
	src/host/preload/datatypes.cpp \
	src/host/preload/entry.hpp \
	src/host/preload/epochs.cpp \
	src/host/preload/errhandlers.cpp \
	src/host/preload/host_progress.cpp \
	src/host/preload/host_progress.hpp \
	src/host/preload/requests.cpp \
	src/host/preload/requests.hpp \
	src/host/preload/sends.cpp \
	src/host/preload/served_window.hpp \
	src/host/preload/windows.cpp

# An adapter is linked with no MPI library, so that it serves every one of its ABI.
adapterdir = $(libdir)/sidewire
adapter_LTLIBRARIES =
adapter_ldflags = -module -avoid-version -Wl,--version-script=$(srcdir)/src/host/exports.map
EXTRA_DIST += src/host/exports.map

if ADAPTER_MPICH
adapter_LTLIBRARIES += mpich.la
mpich_la_SOURCES = $(adapter_sources)
mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(ADAPTER_MPICH_CPPFLAGS)
mpich_la_LIBADD = libcore.la
mpich_la_LDFLAGS = $(adapter_ldflags)
endif

if ADAPTER_OPENMPI
adapter_LTLIBRARIES += openmpi.la
openmpi_la_SOURCES = $(adapter_sources)
openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(ADAPTER_OPENMPI_CPPFLAGS)
openmpi_la_LIBADD = libcore.la
openmpi_la_LDFLAGS = $(adapter_ldflags)
endif

if ADAPTER_ABI
adapter_LTLIBRARIES += abi.la
abi_la_SOURCES = $(adapter_sources)
abi_la_CPPFLAGS = $(AM_CPPFLAGS) $(ADAPTER_ABI_CPPFLAGS)
abi_la_LIBADD = libcore.la
abi_la_LDFLAGS = $(adapter_ldflags)
endif

install-data-hook:
	for abi in $(adapter_LTLIBRARIES:.la=); do \
		ln -sf libsidewire-auto.so "$(DESTDIR)$(libdir)/libsidewire-$$abi.so" || exit; \
	done

uninstall-hook:
	for abi in $(adapter_LTLIBRARIES:.la=); do rm -f "$(DESTDIR)$(libdir)/libsidewire-$$abi.so"; done
