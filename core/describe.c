/* A request as text, and an ordinary request for a row. */
#include <isorand/audit.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/float_mode.h"
#include "profile.h"

__attribute__((format(printf, 2, 3))) static void append(char *text, const char *format, ...)
{
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, ISORAND_DESCRIPTION_BYTES - length, format, arguments);
    va_end(arguments);
}

static void append_real(char *text, const char *name, double value)
{
    char number[48];
    snprintf(number, sizeof number, "%.15g", value);
    if (strtod(number, NULL) != value)
        snprintf(number, sizeof number, "%.17g", value);
    /* The locale's decimal mark, of however many bytes, is what lies between the digits. */
    const char *mark = number + strspn(number, "+-0123456789aefin"), *fraction = mark + strcspn(mark, "0123456789");
    append(text, " --%s=%.*s%s%s", name, (int)(mark - number), number, *mark ? "." : "", fraction);
}

static void append_axes(char *text, const char *name, size_t rank, const uint64_t *lengths)
{
    append(text, " --%s=%" PRIu64, name, rank > 0 ? lengths[0] : 1);
    for (size_t axis = 1; axis < rank; axis++)
        append(text, ",%" PRIu64, lengths[axis]);
}

static void append_region(char *text, const isorand_region *r)
{
    append_axes(text, "shape", r->rank, r->shape);
    append_axes(text, "whole", r->rank, r->whole);
    if (r->rank > 0)
        append_axes(text, "corner", r->rank, r->corner);
}

static ISORAND_NOINLINE void describe(const isorand_array *a, uint64_t first, uint64_t count, char *text)
{
    const bool indices = isorand_has_replicates(a->op);
    const uint64_t n = isorand_max(a->sample_size, 1);
    const struct {
        const char *name;
        uint64_t value;
    } unless_zero[] = {{"substream", a->substream},
                       {"position", a->position},
                       {"card", a->card},
                       {"total", a->region ? 0 : a->total},
                       {indices ? "replicate" : "offset", first / n}};
    append(text, "%s --profile=%s", isorand_op_name(a->op), isorand_profile_name(a->profile));
    if (a->dtype != ISORAND_DEFAULT_TYPE)
        append(text, " --dtype=%s", isorand_dtype_name(a->dtype));
    append(text, " --seed=%" PRIu64, a->seed);
    if (a->region)
        append_region(text, a->region);
    if (!a->region || count != isorand_elements(a->region->rank, a->region->shape))
        append(text, " --count=%" PRIu64, indices ? a->sample_size : count);
    if (indices)
        append(text, " --replicates=%" PRIu64, count / n);
    for (size_t j = 0; j < sizeof unless_zero / sizeof *unless_zero; j++)
        if (unless_zero[j].value)
            append(text, " --%s=%" PRIu64, unless_zero[j].name, unless_zero[j].value);
    if (a->op == ISORAND_UNIFORM) {
        append_real(text, "low", a->uniform.low);
        append_real(text, "high", a->uniform.high);
    } else if (a->op == ISORAND_NORMAL) {
        append_real(text, "mean", a->normal.mean);
        append_real(text, "std", a->normal.std);
    } else if (a->op == ISORAND_INTEGER) {
        append(text, " --low=%" PRId64 " --high=%" PRId64, a->integer.low, a->integer.high);
    } else if (a->op == ISORAND_BERNOULLI) {
        append_real(text, "p", a->bernoulli.p);
    } else if (a->op == ISORAND_BROWNIAN) {
        append_real(text, "start", a->brownian.start);
        append_real(text, "end", a->brownian.end);
    }
    if (a->flags & (ISORAND_VIA_F32 | ISORAND_P_F64))
        append(text, a->flags & ISORAND_VIA_F32 ? " --via-f32" : " --p-f64");
}

/* Reports are compared by these names, so the caller's decimal mark and rounding mode are kept out of them. */
void isorand_describe(const isorand_array *array, uint64_t first, uint64_t count, char text[ISORAND_DESCRIPTION_BYTES])
{
    const isorand_float_mode mode = isorand_enter_default_mode();
    text[0] = '\0';
    describe(array, first, count, text);
    isorand_restore_mode(mode);
}

isorand_array isorand_typical_array(const isorand_row *row, uint64_t sample_size)
{
    isorand_array a = {.profile = row->profile, .op = row->op, .dtype = row->dtype, .seed = 42};
    isorand_set_defaults(&a);
    if (row->options & ISORAND_HAS_CARD)
        isorand_card_threads("H100 SXM", &a.card);
    a.integer.high = a.op == ISORAND_INTEGER ? 1000 : 0;
    a.bernoulli.p = a.op == ISORAND_BERNOULLI ? 0.5 : 0;
    a.brownian.start = a.op == ISORAND_BROWNIAN ? 1.6 : 0; /* a step of a sampler */
    a.brownian.end = a.op == ISORAND_BROWNIAN ? 1.3 : 0;
    a.sample_size = isorand_has_replicates(a.op) ? sample_size : 0;
    return a;
}
