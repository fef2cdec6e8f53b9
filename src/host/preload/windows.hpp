#pragma once

namespace sidewire {

bool has_served_windows();

}  // namespace sidewire
