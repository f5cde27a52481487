/* Each case of a row or a statistic: the oracle's result once, and then a trial on each device. */
#include "audit.h"

#include <stdio.h>
#include <stdlib.h>

#include "platform/float_mode.h"

/* The cases to run, and the oracle for them. `selection` is the options of `isorand audit` that choose the row. */
typedef struct {
    const isorand_audit *audit;
    isorand_device *oracle;
    size_t first, end;
    char selection[128];
} round_of_cases;

static isorand_status begin(round_of_cases *r, const isorand_audit *audit, size_t cases)
{
    if (audit->only_case && *audit->only_case >= cases)
        return fail(ISORAND_EINVAL, "case %" PRIu64 " is past the last of %s, which is %zu", *audit->only_case,
                    r->selection, cases - 1);
    r->audit = audit;
    r->first = audit->only_case ? *audit->only_case : 0;
    r->end = audit->only_case ? r->first + 1 : cases;
    return isorand_open(&r->oracle, "oracle");
}

static isorand_status run_case(const round_of_cases *r, audit_task task, const char *name, size_t number)
{
    const isorand_audit *audit = r->audit;
    isorand_mem expected;
    TRY(isorand_alloc(r->oracle, task.count * isorand_dtype_size(task.dtype), &expected));
    task.expected = expected.handle;
    isorand_status status = isorand_do_task(r->oracle, &task, expected);
    for (size_t d = 0; d < audit->device_count && status == ISORAND_OK; d++) {
        char repeat[256];
        isorand_trial trial = {.device = d, .name = name, .repeat = repeat};
        if (!audit->devices[d])
            continue;
        snprintf(repeat, sizeof repeat, "isorand audit --device %s %s%s --case %zu",
                 isorand_info(audit->devices[d])->name, r->selection, audit->full ? " --full" : "", number);
        status = isorand_try_task(audit, &task, &trial);
    }
    isorand_free(r->oracle, expected);
    return status;
}

static isorand_status check_audit(const isorand_audit *audit)
{
    if (!audit || !audit->devices || !audit->report ||
        (audit->reserved[0] | audit->reserved[1] | audit->reserved[2] | audit->reserved[3]) != 0)
        return fail(ISORAND_EINVAL,
                    "an audit needs devices and a function to report to, and zeros in what is reserved");
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status audit_row(const isorand_audit *audit, const isorand_row *given)
{
    audit_case cases[MAX_CASES + MAX_SWEEPS];
    round_of_cases r;
    isorand_row row;
    TRY(check_audit(audit));
    TRY(isorand_row_of(given ? &(isorand_array){.profile = given->profile, given->op, given->dtype} : NULL, &row));
    snprintf(r.selection, sizeof r.selection, "--profile %s --op %s --dtype %s", isorand_profile_name(row.profile),
             isorand_op_name(row.op), isorand_dtype_name(row.dtype));
    const size_t windows = isorand_list_cases(&row, audit->full, cases);
    TRY(begin(&r, audit, windows + (audit->full ? isorand_list_sweeps(&row, cases + windows) : 0)));
    isorand_status status = ISORAND_OK;
    for (size_t number = r.first; number < r.end && status == ISORAND_OK; number++) {
        const audit_case *c = &cases[number];
        char name[ISORAND_DESCRIPTION_BYTES];
        if (number < windows)
            isorand_describe(&c->array, c->first, c->count, name);
        else
            isorand_describe_sweep(c, name);
        status = run_case(&r, (audit_task){.window = c, .dtype = row.dtype, .count = c->count}, name, number);
    }
    isorand_close(r.oracle);
    return status;
}

static ISORAND_NOINLINE isorand_status audit_statistic(const isorand_audit *audit, isorand_statistic statistic)
{
    round_of_cases r;
    TRY(check_audit(audit));
    if (!isorand_statistic_name(statistic))
        return fail(ISORAND_EINVAL, "statistic %u is unknown; use the enum of statistics.h", statistic);
    snprintf(r.selection, sizeof r.selection, "--statistic %s", isorand_statistic_name(statistic));
    const size_t usual = isorand_count_studies(audit->full);
    TRY(begin(&r, audit, usual + isorand_count_wild_studies(statistic)));
    isorand_status status = ISORAND_OK;
    for (size_t number = r.first; number < r.end && status == ISORAND_OK; number++) {
        audit_study s;
        status = number < usual ? isorand_make_study(&s, r.oracle, statistic, number, audit->full)
                                : isorand_make_wild_study(&s, r.oracle, number - usual);
        if (status == ISORAND_OK && s.analysis)
            status = run_case(&r, (audit_task){.study = &s, .dtype = ISORAND_U64, .count = s.size_bytes / 8}, s.name,
                              number);
        isorand_free_study(&s);
    }
    isorand_close(r.oracle);
    return status;
}

isorand_status isorand_audit_row(const isorand_audit *audit, const isorand_row *row)
{
    RETURN_IN_DEFAULT_MODE(audit_row(audit, row));
}

isorand_status isorand_audit_statistic(const isorand_audit *audit, isorand_statistic statistic)
{
    RETURN_IN_DEFAULT_MODE(audit_statistic(audit, statistic));
}
