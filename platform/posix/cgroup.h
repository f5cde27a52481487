/* Linux's control groups. Other systems lack their files, and so show no limit. */
#ifndef ISORAND_PLATFORM_POSIX_CGROUP_H
#define ISORAND_PLATFORM_POSIX_CGROUP_H

/* The processors' worth of time that the groups in `membership`, the text of /proc/self/cgroup, allow; rounded up.
 * `root` is where they are mounted. */
unsigned isorand_cgroup_allowance(char *membership, const char *root);

#endif
