/* Fuzzes the command line's number parser, which is compiled in here so that its refusals can be caught. */
#include <mpfr.h>
#include <setjmp.h>

#include "support.h"
#undef LENGTH

#include "tools/cli/options.c" // NOLINT(bugprone-suspicious-include)

static jmp_buf refusal;

void die(int exit_status, const char *format, ...)
{
    (void)format;
    longjmp(refusal, exit_status);
}

void require(isorand_status status)
{
    OK(status);
}

static bool accepts(const char *text, uint64_t *value)
{
    if (setjmp(refusal))
        return false;
    *value = parse_seed(text);
    return true;
}

Test(options, whatever_is_accepted_has_its_exact_value)
{
    static const char alphabet[] = "00112345678999..eE+-x af";
    MPFR_DECL_INIT(exact, 512);
    uint64_t random = 7, accepted = 0, value;
    for (int trial = 0; trial < 300000; trial++) {
        char text[32] = "", *end;
        for (uint64_t j = 0, length = random_below(&random, 23); j < length; j++)
            text[j] = alphabet[random_below(&random, random_below(&random, 4) ? 14 : sizeof alphabet - 1)];
        if (!accepts(text, &value))
            continue;
        mpfr_strtofr(exact, text, &end, 0, MPFR_RNDN);
        const bool negative = mpfr_sgn(exact) < 0;
        CHECK(!*end && (negative ? mpfr_cmp_si(exact, (long)value) : mpfr_cmp_ui(exact, value)) == 0,
              "'%s' became %" PRIu64, text, value);
        accepted++;
    }
    cr_assert_gt(accepted, 50000);
    cr_assert(accepts("18446744073709551615", &value) && accepts("-9223372036854775808", &value) &&
              accepts("2.5e3", &value));
    cr_assert(!accepts("-9223372036854775809", &value) && !accepts("1e20", &value) && !accepts("0x", &value));
    mpfr_free_cache();
}
