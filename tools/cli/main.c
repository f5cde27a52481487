#include <errno.h>
#include <string.h>

#include "cli.h"

static const struct {
    const char *name, *about;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"gen", "make an array, or any window of one", run_gen},
    {"bootstrap", "give a confidence interval for a statistic of a table", run_bootstrap},
    {"permutation-test", "give a p-value for a statistic of a table", run_permutation_test},
    {"wild-bootstrap", "test a regression's coefficient where clusters are few", run_wild_bootstrap},
    {"replay", "run a study again from its receipt, and say whether every bit agrees", run_replay},
    {"audit", "check every device against the oracle, bit for bit", run_audit},
    {"verify", "check a file that any program wrote against a request", run_verify},
    {"diff", "compare two arrays, or two audit reports", run_diff},
    {"devices", "list the devices here", run_devices},
    {"ops", "list the operations and types of each profile", run_ops},
    {"bench", "time the devices", run_bench},
};

static void print_usage(FILE *file)
{
    fputs("usage: isorand COMMAND [OPTIONS]\n\nOne seed, the same bits on every device. Not for cryptography.\n\n",
          file);
    for (size_t j = 0; j < LENGTH(commands); j++)
        fprintf(file, "  %-17s %s\n", commands[j].name, commands[j].about);
    fputs("\n'isorand COMMAND --help' gives a command's options, and 'isorand --version' the version.\n"
          "Exit status: 0 success, 1 mismatch, 2 bad usage or input, 3 device missing or unable.\n",
          file);
}

static int dispatch(int argc, char **argv)
{
    char known[256] = "";
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("isorand %s\n", isorand_version());
        return 0;
    }
    for (size_t j = 0; j < LENGTH(commands); j++) {
        if (strcmp(argv[1], commands[j].name) == 0)
            return commands[j].run(argc - 1, argv + 1);
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", j ? ", " : "", commands[j].name);
    }
    die(EXIT_USAGE, "unknown command '%s'; use one of %s", argv[1], known);
}

int main(int argc, char **argv)
{
    prepare_process();
    const int exit_status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_USAGE, "cannot write to standard output: %s", strerror(errno));
    return exit_status;
}
