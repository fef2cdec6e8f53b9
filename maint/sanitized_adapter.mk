# For the short kinds of maint/sanitize, after build/Makefile: Open MPI's adapter again, in $(folder) and with
# $(sanitizers). The kernels, and the sources that match $(unchecked), come from the ordinary build.
checked_sources = $(filter-out $(unchecked),$(filter %.cpp,$(sort $(libcore_la_SOURCES) $(adapter_sources))))
checked_objects = $(checked_sources:%.cpp=$(folder)/%.o)
checked_flags = $(DEFS) -I. $(openmpi_la_CPPFLAGS) $(AM_CXXFLAGS) -w -O0 -g1 -fPIC -MMD -MP $(sanitizers)

# As an archive, so that the linker takes only what the checked objects leave undefined.
$(folder)/openmpi.so: $(checked_objects) libcore.la
	$(CXX) -shared $(sanitizers) -Wl,--version-script=$(srcdir)/src/host/exports.map $(checked_objects) \
		.libs/libcore.a $(filter -%,$(libcore_la_LIBADD)) -o $@

# Without optimisation, reading these headers would be most of the work.
$(folder)/common.hpp.gch:
	mkdir -p $(@D)
	printf '#include "%s"\n' bits/stdc++.h onesided/window.hpp >$(folder)/common.hpp
	$(CXX) $(checked_flags) -x c++-header -c $(folder)/common.hpp -o $@

$(checked_objects): $(folder)/%.o: $(srcdir)/%.cpp $(folder)/common.hpp.gch
	mkdir -p $(@D)
	$(CXX) $(checked_flags) -include $(folder)/common.hpp -c $< -o $@

-include $(folder)/common.hpp.d $(checked_objects:.o=.d)
