/* Reports are compared by the names of their cases, so those of a release must all still be there. */
#include "core/audit/audit.h"
#undef LENGTH
#include "support.h"

/* Each line of the file has a row, and the count and digest of the names in release 0.1's full report. */
Test(cases, those_of_the_first_release_keep_their_names)
{
    static char names[MAX_CASES * ISORAND_DESCRIPTION_BYTES];
    FILE *file = fopen(SOURCE_DIR "/tests/stored/case-names-1.txt", "r");
    char profile[32], op[32], dtype[32], count[32], digest[32];
    size_t rows = 0;
    for (; fscanf(file, "%31s %31s %31s %31s %31s", profile, op, dtype, count, digest) == 5; rows++) {
        isorand_array a = {.seed = 0};
        isorand_row row;
        audit_case cases[MAX_CASES];
        OK(isorand_parse_profile(profile, &a.profile));
        OK(isorand_parse_op(op, &a.op));
        OK(isorand_parse_dtype(dtype, &a.dtype));
        OK(isorand_row_of(&a, &row));
        const size_t listed = isorand_list_cases(&row, true, cases);
        size_t length = 0;
        for (size_t j = 0; j < strtoul(count, NULL, 10) && j < listed; j++) {
            isorand_describe(&cases[j].array, cases[j].first, cases[j].count, names + length);
            length += strlen(names + length);
        }
        CHECK(strncmp(sha256_hex(names, length), digest, strlen(digest)) == 0, "%s %s %s", profile, op, dtype);
    }
    fclose(file);
    cr_assert_eq(rows, 181);
}

Test(cases, a_further_case_is_the_same_wherever_it_stands)
{
    isorand_row row;
    for (size_t r = 0; isorand_row_at(r, &row); r++) {
        audit_case usual[MAX_CASES], full[MAX_CASES];
        const size_t usual_count = isorand_list_cases(&row, false, usual);
        const size_t full_count = isorand_list_cases(&row, true, full);
        CHECK(usual_count >= 20 && usual_count < full_count && full_count < MAX_CASES, "row %zu has %zu cases", r,
              full_count);
        if (usual[usual_count - 1].array.region)
            CHECK(usual[usual_count - 1].array.seed == full[full_count - 1].array.seed, "row %zu", r);
    }
}
