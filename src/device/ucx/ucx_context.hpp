#pragma once

#include <memory>

#include "base/settings.hpp"
#include "device/ucx/ucx_library.hpp"

namespace sidewire {

using UcxContext = std::shared_ptr<ucp_context>;
using UcxWorker = std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)>;

// A context of our own beside the host's, tuned wherever the user's UCX_* variables say nothing.
UcxContext make_ucx_context(const Settings& settings);
UcxWorker make_ucx_worker(ucp_context_h context);

// Throws unless the status is UCS_OK.
void check_ucx(ucs_status_t status, const char* doing);

}  // namespace sidewire
