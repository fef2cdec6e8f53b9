#pragma once

#include <cfenv>
#include <cstdint>

namespace sidewire {

// A thread's rounding mode and treatment of denormals, in four bits. They travel with a reduction, so that
// its result does not depend on which thread computes it.
enum class FloatModes : std::uint8_t {};

#if defined(__x86_64__)

// MXCSR has the rounding mode in bits 13 and 14, flush-to-zero in 15, and denormals-are-zero in 6.
inline FloatModes float_modes() {
    const unsigned status = __builtin_ia32_stmxcsr();
    return static_cast<FloatModes>((status >> 13 & 7) | (status >> 3 & 8));
}

inline void set_float_modes(FloatModes modes) {
    const auto bits = static_cast<unsigned>(modes);
    std::fesetround(static_cast<int>(bits & 3) << 10);  // for long double too
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0xe040U) | (bits & 7) << 13 | (bits & 8) << 3);
}

#elif defined(__aarch64__)

// FPCR has the rounding mode in bits 22 and 23, and flush-to-zero in 24.
inline FloatModes float_modes() {
    std::fenv_t environment;
    std::fegetenv(&environment);
    return static_cast<FloatModes>(environment.__fpcr >> 22 & 7);
}

inline void set_float_modes(FloatModes modes) {
    std::fenv_t environment;
    std::fegetenv(&environment);
    environment.__fpcr = (environment.__fpcr & ~(7U << 22)) | (static_cast<unsigned>(modes) & 7) << 22;
    std::fesetenv(&environment);
}

#else

// On POWER and RISC-V, the rounding modes are the numbers 0 to 3.
inline FloatModes float_modes() { return static_cast<FloatModes>(std::fegetround()); }
inline void set_float_modes(FloatModes modes) { std::fesetround(static_cast<int>(modes)); }

#endif

// Gives the thread its own modes back at the end of a scope. It costs nothing until it is used.
class BorrowedFloatModes {
public:
    BorrowedFloatModes() = default;
    BorrowedFloatModes(const BorrowedFloatModes&) = delete;
    BorrowedFloatModes& operator=(const BorrowedFloatModes&) = delete;
    ~BorrowedFloatModes() {
        if (now_ != own_) set_float_modes(own_);
    }

    void use(FloatModes modes) {
        if (modes == now_) [[likely]]
            return;
        if (own_ == unknown) now_ = own_ = float_modes();
        if (modes != now_) set_float_modes(now_ = modes);
    }

private:
    static constexpr FloatModes unknown{0xff};
    FloatModes own_ = unknown;
    FloatModes now_ = unknown;
};

}  // namespace sidewire
