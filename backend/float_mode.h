/* The caller's rounding mode, flush-to-zero and traps must not reach our float code, our threads or a driver's.
 * The work between the two calls belongs in a function that is not inlined: compilers move arithmetic past them. */
#ifndef ISORAND_BACKEND_FLOAT_MODE_H
#define ISORAND_BACKEND_FLOAT_MODE_H

#if defined(__x86_64__)
/* fegetenv and fesetenv would cost more than a small call does. */
#include <xmmintrin.h>
typedef unsigned isorand_float_mode;
enum { ISORAND_DEFAULT_MXCSR = 0x1f80, ISORAND_MXCSR_FLAGS = 0x3f };

static inline isorand_float_mode isorand_enter_default_mode(void)
{
    const unsigned mode = _mm_getcsr();
    if ((mode | ISORAND_MXCSR_FLAGS) != (ISORAND_DEFAULT_MXCSR | ISORAND_MXCSR_FLAGS))
        _mm_setcsr(ISORAND_DEFAULT_MXCSR);
    return mode;
}

static inline void isorand_restore_mode(isorand_float_mode mode)
{
    if ((mode | ISORAND_MXCSR_FLAGS) != (ISORAND_DEFAULT_MXCSR | ISORAND_MXCSR_FLAGS))
        _mm_setcsr(mode);
}
#else
#include <fenv.h>
typedef fenv_t isorand_float_mode;

static inline isorand_float_mode isorand_enter_default_mode(void)
{
    fenv_t mode;
    fegetenv(&mode);
    fesetenv(FE_DFL_ENV);
    return mode;
}

static inline void isorand_restore_mode(isorand_float_mode mode)
{
    fesetenv(&mode);
}
#endif

#define ISORAND_NOINLINE __attribute__((noinline))

/* Ends a public function with the status of `call`, made in the default mode. */
#define RETURN_IN_DEFAULT_MODE(call)                                                                                   \
    do {                                                                                                               \
        const isorand_float_mode callers_mode = isorand_enter_default_mode();                                          \
        const isorand_status outcome = (call);                                                                         \
        isorand_restore_mode(callers_mode);                                                                            \
        return outcome;                                                                                                \
    } while (0)

#endif
