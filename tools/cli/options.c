/* Reading the command line. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

enum { MAX_OPTIONS = 96, FIRST_LONG = 256 };

static _Noreturn void print_help(const cli_command *command)
{
    printf("usage: isorand %s\n\n%s\n\nOptions:\n", command->usage, command->about);
    for (const cli_option *o = command->options; o < command->options + command->option_count; o++) {
        char spelling[64];
        const char short_form[] = {'-', o->letter, ',', ' ', '\0'};
        snprintf(spelling, sizeof spelling, "%s--%s %s", o->letter ? short_form : "", o->name,
                 o->argument ? o->argument : "");
        printf("  %-22s %s\n", spelling, o->help);
    }
    exit(0);
}

const char *parse_options(const cli_command *command, int argc, char **argv)
{
    struct option longs[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char shorts[2 * MAX_OPTIONS + 4] = "-:h", *end = shorts + 3;
    for (size_t j = 0; j < command->option_count; j++) {
        const cli_option *o = &command->options[j];
        longs[j + 1] = (struct option){o->name, o->argument ? required_argument : no_argument, NULL,
                                       o->letter ? o->letter : FIRST_LONG + (int)j};
        if (o->letter)
            end += sprintf(end, "%c%s", o->letter, o->argument ? ":" : "");
    }
    const char *operand = NULL;
    for (int code, at = optind; (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1 || optind < argc;
         at = optind) {
        if (code == 'h')
            print_help(command);
        if (code == ':')
            die(EXIT_USAGE, "%s needs a value; see 'isorand %s --help'", argv[at], argv[0]);
        if (code == '?')
            die(EXIT_USAGE, "%s does not take '%s'; see 'isorand %s --help'", argv[0], argv[at], argv[0]);
        const char **place = !operand ? &operand : command->second;
        if (code == -1 || (code == 1 && (!command->operand_name || !place || *place)))
            die(EXIT_USAGE, "unexpected argument '%s'; see 'isorand %s --help'", argv[at], argv[0]);
        if (code == 1)
            *place = optarg;
        for (size_t j = 0; j < command->option_count; j++) {
            const cli_option *o = &command->options[j];
            if (code != longs[j + 1].val)
                continue;
            if (*o->value && optarg && strcmp(*o->value, optarg) != 0)
                die(EXIT_USAGE, "--%s is given as both '%s' and '%s'; keep one", o->name, *o->value, optarg);
            *o->value = optarg ? optarg : "";
        }
    }
    if (command->operand_name && !operand)
        die(EXIT_USAGE, "%s needs %s; see 'isorand %s --help'", argv[0], command->operand_name, argv[0]);
    return operand;
}

/* Decimal digits with an optional fraction and exponent, worked out exactly. */
static bool read_decimal(const char *text, uint64_t *value)
{
    static const char decimal[] = "0123456789";
    const size_t whole = strspn(text, decimal), fraction = text[whole] == '.' ? strspn(text + whole + 1, decimal) : 0;
    const char *rest = text + whole + (text[whole] == '.') + fraction;
    size_t exponent = 0;
    if (tolower((unsigned char)*rest) == 'e') {
        rest += 1 + (rest[1] == '+');
        const size_t digits = strspn(rest, decimal);
        if (digits == 0 || digits > 2)
            return false;
        exponent = strtoull(rest, NULL, 10);
        rest += digits;
    }
    *value = 0;
    for (size_t place = 0; place < whole + (exponent > fraction ? exponent : fraction); place++) {
        const unsigned digit = place < whole + fraction ? (unsigned)(text[place + (place >= whole)] - '0') : 0;
        if (place >= whole + exponent
                ? digit != 0
                : __builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return whole > 0 && *rest == '\0';
}

static bool read_whole(const char *text, bool *negative, uint64_t *size)
{
    *negative = *text == '-';
    text += *text == '-' || *text == '+';
    if (text[0] != '0' || tolower((unsigned char)text[1]) != 'x')
        return read_decimal(text, size);
    char *end;
    errno = 0;
    *size = strtoull(text, &end, 16);
    return errno == 0 && *end == '\0';
}

/* The number's two's complement, if it lies from -`below_zero` to `largest`. */
static uint64_t parse_whole(const char *option, const char *text, uint64_t below_zero, uint64_t largest)
{
    bool negative;
    uint64_t size;
    if (!read_whole(text, &negative, &size) || size > (negative ? below_zero : largest))
        die(EXIT_USAGE, "%s '%s' must be a whole number from %s%" PRIu64 " to %" PRIu64, option, text,
            below_zero ? "-" : "", below_zero, largest);
    return negative ? 0 - size : size;
}

uint64_t parse_unsigned(const char *option, const char *text)
{
    return parse_whole(option, text, 0, UINT64_MAX);
}

int64_t parse_signed(const char *option, const char *text)
{
    return (int64_t)parse_whole(option, text, UINT64_C(1) << 63, INT64_MAX);
}

uint64_t parse_seed(const char *text)
{
    return parse_whole("--seed", text, UINT64_C(1) << 63, UINT64_MAX);
}

double parse_real(const char *option, const char *text)
{
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        die(EXIT_USAGE, "%s '%s' must be a finite number, such as 0.5 or -1e-3", option, text);
    return value;
}

unsigned choose_word(const char *option, const char *text, const char *const *words)
{
    char known[128] = "";
    for (unsigned j = 0; words[j]; j++) {
        if (!text || strcasecmp(text, words[j]) == 0)
            return j;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", j ? ", " : "", words[j]);
    }
    die(EXIT_USAGE, "unknown %s '%s'; use one of %s", option, text, known);
}

void set_threads(isorand_device *dev, const char *threads)
{
    if (threads)
        require(isorand_set_threads(dev, (unsigned)parse_whole("--threads", threads, 0, 1024)));
}

bool next_row(const row_filter *filter, size_t *index, isorand_row *row)
{
    isorand_array wanted = {.profile = ISORAND_V1};
    if (filter->profile)
        require(isorand_parse_profile(filter->profile, &wanted.profile));
    if (filter->op)
        require(isorand_parse_op(filter->op, &wanted.op));
    if (filter->dtype)
        require(isorand_parse_dtype(filter->dtype, &wanted.dtype));
    const bool first = *index == 0;
    while (isorand_row_at((*index)++, row))
        if ((!filter->profile || row->profile == wanted.profile) && (!filter->op || row->op == wanted.op) &&
            (!filter->dtype || row->dtype == wanted.dtype))
            return true;
    if (first)
        die(EXIT_USAGE, "no row has profile %s, operation %s and type %s; 'isorand ops' lists the rows",
            filter->profile ? filter->profile : "any", filter->op ? filter->op : "any",
            filter->dtype ? filter->dtype : "any");
    return false;
}
