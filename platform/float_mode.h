/* The caller's rounding mode, flush-to-zero and traps must not reach our float code, our threads or a driver's.
 * The work between the two calls belongs in a function that is not inlined: compilers move arithmetic past them. */
#ifndef ISORAND_PLATFORM_FLOAT_MODE_H
#define ISORAND_PLATFORM_FLOAT_MODE_H

#if defined(__x86_64__)
/* fegetenv and fesetenv would cost more than a small call does. Our arithmetic follows MXCSR, but glibc's printf and
 * strtod take their rounding from the x87 control word. */
#include <stdbool.h>
#include <xmmintrin.h>
typedef struct {
    unsigned sse;
    unsigned short x87;
} isorand_float_mode;
enum { ISORAND_DEFAULT_MXCSR = 0x1f80, ISORAND_MXCSR_FLAGS = 0x3f, ISORAND_DEFAULT_X87 = 0x37f };

static inline bool isorand_is_default_mode(isorand_float_mode mode)
{
    return (mode.sse & ~(unsigned)ISORAND_MXCSR_FLAGS) == ISORAND_DEFAULT_MXCSR && mode.x87 == ISORAND_DEFAULT_X87;
}

static inline void isorand_set_mode(isorand_float_mode mode)
{
    _mm_setcsr(mode.sse);
    __asm__ volatile("fldcw %0" : : "m"(mode.x87));
}

static inline isorand_float_mode isorand_enter_default_mode(void)
{
    isorand_float_mode mode = {_mm_getcsr(), 0};
    __asm__ volatile("fnstcw %0" : "=m"(mode.x87));
    if (!isorand_is_default_mode(mode))
        isorand_set_mode((isorand_float_mode){ISORAND_DEFAULT_MXCSR, ISORAND_DEFAULT_X87});
    return mode;
}

static inline void isorand_restore_mode(isorand_float_mode mode)
{
    if (!isorand_is_default_mode(mode))
        isorand_set_mode(mode);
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

/* Gives the int that a caller's callback returns, and undoes any mode that the callback set. */
static inline int isorand_called_back(int result)
{
    isorand_enter_default_mode();
    return result;
}

/* Ends a public function with the status of `call`, made in the default mode. */
#define RETURN_IN_DEFAULT_MODE(call)                                                                                   \
    do {                                                                                                               \
        const isorand_float_mode callers_mode = isorand_enter_default_mode();                                          \
        const isorand_status outcome = (call);                                                                         \
        isorand_restore_mode(callers_mode);                                                                            \
        return outcome;                                                                                                \
    } while (0)

#endif
