/* The options of an analysis, checked and with their defaults filled in. */
#ifndef ISORAND_CORE_STATS_SETTINGS_H
#define ISORAND_CORE_STATS_SETTINGS_H

#include <isorand/analysis.h>
#include <string.h>

#include "arena.h"

typedef struct statistic_def statistic_def;
typedef struct scheme_def scheme_def;

/* The types of parameters.def. A choice is its place in the list, which is also its public enum. */
typedef const char *TEXT_value;
typedef unsigned CHOICE_value;
typedef bool SWITCH_value;
typedef uint64_t WHOLE_value, SEED_value, COUNT_value; /* a count is 1 or more, and UINT64_MAX for "inf" */
typedef double REAL_value;                             /* finite */
typedef double SHARE_value, OPEN_SHARE_value;          /* from 0 to 1, with and without the ends */

enum { METHOD_STUDENTIZED = ISORAND_EXPANDED + 1 };
enum { CONTRAST_DIFFERENCE, CONTRAST_RATIO, CONTRAST_LIFT };
enum { BLOCKS_STATIONARY, BLOCKS_CIRCULAR };
enum { RESAMPLING_MULTINOMIAL, RESAMPLING_POISSON };
enum { ADJUST_NONE, ADJUST_MAX_T, ADJUST_BH };

typedef struct {
#define PARAMETER(name, type, ...) type##_value name;
#include "parameters.def"
#undef PARAMETER
    /* How the caller spelled each option that was given, and NULL for the others. */
    struct {
#define PARAMETER(name, ...) const char *name;
#include "parameters.def"
#include "platform/system.h"
#undef PARAMETER
    } given;
    isorand_analysis_kind kind;
    bool is_from_f32;
    uint32_t groups_of_whole;        /* if the table is one piece of a partial result's rows; otherwise 0 */
    double block_length;             /* as given, or as chosen */
    const statistic_def *definition; /* NULL for a statistic of the caller's own */
    struct formula *formula;         /* if the statistic is one */
    const scheme_def *scheme;
} settings;

isorand_status isorand_read_settings(settings *s, arena *memory, isorand_analysis_kind kind,
                                     const isorand_option *options, size_t option_count);
/* Whether the statistic, the scheme and the stream suit each other. */
isorand_status isorand_check_settings(const settings *s);
isorand_status isorand_copy_text(arena *memory, const char *text, const char **copy);
/* The word of a parameter's choice. */
const char *isorand_choice_name(const char *parameter_name, unsigned choice);
/* How much of a user's text to show in at most `most` bytes, without cutting a UTF-8 character. */
static inline int shown_length(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

#endif
