#include "host/common/errors.hpp"

#include <array>
#include <map>
#include <mutex>

#include "datatype/interface.hpp"

namespace sidewire {
namespace {

// The host cannot take a code back, so each class uses a few in turn.
struct AddedCodes {
    struct Turns {
        std::array<int, 8> codes{};
        std::size_t used = 0;
    };
    std::mutex mutex;
    std::map<ErrorClass, Turns> by_class;
    std::map<int, std::string> messages;
};

AddedCodes& added() {
    static auto& codes = *new AddedCodes;  // outlives the destructors that finalize MPI
    return codes;
}

}  // namespace

int host_class(ErrorClass kind) {
    switch (kind) {
        case ErrorClass::arg: return MPI_ERR_ARG;
        case ErrorClass::base: return MPI_ERR_BASE;
        case ErrorClass::assertion: return MPI_ERR_ASSERT;
        case ErrorClass::buffer: return MPI_ERR_BUFFER;
        case ErrorClass::count: return MPI_ERR_COUNT;
        case ErrorClass::disp: return MPI_ERR_DISP;
        case ErrorClass::group: return MPI_ERR_GROUP;
        case ErrorClass::info_value: return MPI_ERR_INFO_VALUE;
        case ErrorClass::intern: return MPI_ERR_INTERN;
        case ErrorClass::keyval: return MPI_ERR_KEYVAL;
        case ErrorClass::locktype: return MPI_ERR_LOCKTYPE;
        case ErrorClass::no_mem: return MPI_ERR_NO_MEM;
        case ErrorClass::op: return MPI_ERR_OP;
        case ErrorClass::rank: return MPI_ERR_RANK;
        case ErrorClass::rma_attach: return MPI_ERR_RMA_ATTACH;
        case ErrorClass::rma_flavor: return MPI_ERR_RMA_FLAVOR;
        case ErrorClass::rma_range: return MPI_ERR_RMA_RANGE;
        case ErrorClass::rma_shared: return MPI_ERR_RMA_SHARED;
        case ErrorClass::rma_sync: return MPI_ERR_RMA_SYNC;
        case ErrorClass::size: return MPI_ERR_SIZE;
        case ErrorClass::truncate: return MPI_ERR_TRUNCATE;
        case ErrorClass::type: return MPI_ERR_TYPE;
        case ErrorClass::win: return MPI_ERR_WIN;
        case ErrorClass::other: break;
    }
    return MPI_ERR_OTHER;
}

void check_host(int code) {
    if (code == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> message{};
    int length = 0;
    PMPI_Error_string(code, message.data(), &length);
    fail(ErrorClass::other, "the host failed: ", message.data());
}

Error current_error() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const LayoutError& error) {
        return {ErrorClass::type, error.what()};
    } catch (const std::bad_alloc&) {
        return {ErrorClass::no_mem, "out of memory"};
    } catch (const std::exception& error) {
        return {ErrorClass::intern, error.what()};
    }
}

int error_code(const Error& error, const std::string& where) noexcept {
    const int kind = host_class(error.kind());
    const std::string message =
        text("sidewire: ", where, ": ", error.what()).substr(0, MPI_MAX_ERROR_STRING - 1);
    const std::lock_guard guard(added().mutex);
    AddedCodes::Turns& turns = added().by_class[error.kind()];
    int& code = turns.codes[turns.used++ % turns.codes.size()];
    if (code == MPI_SUCCESS && PMPI_Add_error_code(kind, &code) != MPI_SUCCESS) return kind;
    added().messages[code] = message;
    return PMPI_Add_error_string(code, message.c_str()) == MPI_SUCCESS ? code : kind;
}

void forget_error_codes() {
    const std::lock_guard guard(added().mutex);
    added().by_class.clear();
    added().messages.clear();
}

std::string message_of(int code) {
    const std::lock_guard guard(added().mutex);
    const auto found = added().messages.find(code);
    return found != added().messages.end() ? found->second : std::string();
}

}  // namespace sidewire
