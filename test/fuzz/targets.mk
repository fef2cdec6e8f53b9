# For test/fuzz/run, in a folder of the build tree. Only the code that reads what a peer sends is compiled
# again, with the sanitizers. The rest, and above all the vector kernels, comes from the ordinary build.
here := $(dir $(lastword $(MAKEFILE_LIST)))
top := $(here)../..
VPATH = $(here) $(top)/src

CXX = clang++
sanitizers = -fsanitize=fuzzer,address,signed-integer-overflow,bounds -fno-sanitize-recover=all
CXXFLAGS = -std=c++20 -O1 -gline-tables-only -MMD -MP -I$(top)/src $(sanitizers)
libraries = ../.libs/libcore.a $(shell pkg-config --libs libhwy hwloc)

decoder = fuzz.o datatype/layout.o datatype/segment.o datatype/wire_map.o
server = device/failure_detector.o device/network/connection.o device/network/network.o \
	onesided/path/rdma.o onesided/target/perform.o onesided/target/server.o

all: wire_map frames
wire_map: wire_map.o $(decoder) ../.libs/libcore.a
frames: frames.o $(decoder) $(server) ../.libs/libcore.a

wire_map frames:
	$(CXX) $(sanitizers) $(filter %.o,$^) $(libraries) -o $@

%.o: %.cpp
	mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

-include $(patsubst %.o,%.d,wire_map.o frames.o $(decoder) $(server))
