#include "device/ucx/ucx_context.hpp"

#include <unistd.h>

#include <cstring>

#include "base/error.hpp"

namespace sidewire {
namespace {

struct Tuning {
    std::string transport;  // the prefix of its keys
    std::vector<std::string> keys;
    std::string value;
};

std::vector<Tuning> tunings(const Settings& settings) {
    const auto seconds = [](std::chrono::milliseconds time) {
        return text((time.count() + 999) / 1000, 's');
    };
    std::vector<Tuning> all{
        // A frame should cross in one piece and one trip.
        {"", {"RNDV_THRESH"}, "1m"},
        {"TCP_", {"TX_SEG_SIZE", "RX_SEG_SIZE"}, "272k"},
        // Connecting over a cut link would block for minutes, with the device's lock held.
        {"TCP_", {"CONN_NB"}, "y"},
        {"TCP_", {"KEEPIDLE"}, seconds(settings.link_timeout)},
        {"", {"KEEPALIVE_INTERVAL"}, seconds(settings.link_timeout / 2)},
    };
    // UCX uses only transports that can report a failed peer, and its shared memory can if asked to.
    if (settings.mode() == DeviceMode::ucx) all.push_back({"MM_", {"ERROR_HANDLING"}, "y"});
    return all;
}

// UCX accepts a key under several prefixes.
bool set_by_user(const Tuning& tuning) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view name(*entry, std::strcspn(*entry, "="));
        for (const std::string& key : tuning.keys)
            if (name.starts_with("UCX_") && name.ends_with('_' + key)) return true;
    }
    return false;
}

// Whether a transport's key needs its prefix here depends on the key and on UCX's version.
void tune(ucp_config_t* config, const Tuning& tuning) {
    for (const std::string& key : tuning.keys)
        for (const std::string& name : {key, tuning.transport + key})
            ucx().ucp_config_modify(config, name.c_str(), tuning.value.c_str());
}

// Which transports will take their keys is known only once the worker exists, and by then UCX has
// warned of the others. No variable of the user's leads to this message.
ucs_log_func_rc_t drop_unused_key_warning(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                                          ucs_log_level_t /*level*/,
                                          const ucs_log_component_config_t* /*component*/, const char* format,
                                          va_list /*arguments*/) {
    return std::string_view(format).starts_with("invalid configuration%s") ? UCS_LOG_FUNC_RC_STOP
                                                                           : UCS_LOG_FUNC_RC_CONTINUE;
}

}  // namespace

void check_ucx(ucs_status_t status, const char* doing) {
    if (status != UCS_OK)
        fail(ErrorClass::other, "UCX cannot ", doing, ": ", ucx().ucs_status_string(status));
}

UcxContext make_ucx_context(const Settings& settings) {
    ucp_config_t* config = nullptr;
    check_ucx(ucx().ucp_config_read(nullptr, nullptr, &config), "read its settings");
    const std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> owner(config, ucx().ucp_config_release);
    for (const Tuning& tuning : tunings(settings))
        if (!set_by_user(tuning)) tune(config, tuning);

    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    if (settings.rdma_use() != RdmaUse::off) params.features |= UCP_FEATURE_RMA;
    ucp_context_h context = nullptr;
    check_ucx(ucx().ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &context), "start");
    return {context, ucx().ucp_cleanup};
}

UcxWorker make_ucx_worker(ucp_context_h context) {
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    ucx().ucs_log_push_handler(drop_unused_key_warning);
    const ucs_status_t status = ucx().ucp_worker_create(context, &params, &worker);
    ucx().ucs_log_pop_handler();
    check_ucx(status, "make a worker");
    return {worker, ucx().ucp_worker_destroy};
}

}  // namespace sidewire
