/* The logarithm, the exponential and powers from IEEE operations alone, since libm's bits differ between platforms. */
#ifndef ISORAND_CORE_STATS_ELEMENTARY_H
#define ISORAND_CORE_STATS_ELEMENTARY_H

/* These two are within 2 ulp. All three treat zeros, infinities and NaN as C's functions do. */
double isorand_log(double x);
double isorand_exp(double x);
/* Within about 2 + |y| ulp for a small whole y, and otherwise 2 + |2 y log x|. */
double isorand_pow(double x, double y);

#endif
