#pragma once

// All that src/host may use of this layer: building layouts, and packing by them.

#include "datatype/builders.hpp"
#include "datatype/element.hpp"
#include "datatype/form.hpp"
#include "datatype/kernels.hpp"
#include "datatype/layout.hpp"
#include "datatype/memo.hpp"
#include "datatype/segment.hpp"
#include "datatype/tolerance.hpp"
#include "datatype/vector_setting.hpp"
