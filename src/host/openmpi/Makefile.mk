if HAVE_OPENMPI_HEADERS
componentdir = $(libdir)/openmpi
component_LTLIBRARIES = mca_osc_sidewire.la

mca_osc_sidewire_la_SOURCES = $(host_common_sources) \
	src/host/openmpi/alloc_mem.c \
	src/host/openmpi/coll_calls.cpp \
	src/host/openmpi/coll_component.c \
	src/host/openmpi/coll_glue.h \
	src/host/openmpi/compat/ompi/mpi/fortran/base/fint_2_int.h \
	src/host/openmpi/datatype_arguments.c \
	src/host/openmpi/glue.h \
	src/host/openmpi/host_progress.c \
	src/host/openmpi/host_progress.h \
	src/host/openmpi/osc_component.c \
	src/host/openmpi/osc_module.cpp \
	src/host/openmpi/other_components.c \
	src/host/openmpi/other_jobs.c \
	src/host/openmpi/process.cpp \
	src/host/openmpi/requests.c \
	src/host/openmpi/window_info.c
mca_osc_sidewire_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENMPI_CPPFLAGS) -idirafter $(srcdir)/src/host/openmpi/compat
mca_osc_sidewire_la_LIBADD = libcore.la $(OPENMPI_LIBS)
# Never unloaded: the host calls our attribute callbacks, and programs use our memory, after it closes components.
mca_osc_sidewire_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,--version-script=$(srcdir)/src/host/exports.map

# One library holds both components, so that they share the device.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(componentdir)'
	ln -sf mca_osc_sidewire.so '$(DESTDIR)$(componentdir)/mca_coll_sidewire.so'
uninstall-local:
	rm -f '$(DESTDIR)$(componentdir)/mca_coll_sidewire.so'
endif
