# For test/models/run, in a folder of the build tree. The shims come first in the search for headers.
here := $(dir $(lastword $(MAKEFILE_LIST)))
top := $(here)../..
VPATH = $(here) $(top)/src/device/shm $(top)/src/onesided/target

# The linker drops the functions that no model calls, and with them their need for the rest of the core.
CXXFLAGS = -std=c++20 -O1 -Wall -Wextra -Werror -ffunction-sections -MMD -MP -I$(here) -I$(here)shims -I$(top)/src
checked = range_lock.o regions.o ring.o
objects = checker.o lock_models.o main.o order_models.o region_model.o ring_model.o $(checked)

models: $(objects)
	$(CXX) -Wl,--gc-sections $^ -o $@

$(checked): CXXFLAGS += -include instrument.hpp
checker.o: CXXFLAGS += -std=c++17

-include $(objects:.o=.d)
