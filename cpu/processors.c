#include "processors.h"

#include <stdlib.h>

#include "backend/request.h"
#include "platform/threads.h"

unsigned isorand_thread_allowance(void)
{
    const unsigned quota = isorand_processor_quota();
    const char *setting = getenv("OMP_NUM_THREADS"); /* a list, of which the first is for the outermost level */
    const long long asked = setting ? strtoll(setting, NULL, 10) : 0;
    return asked > 0 ? (unsigned)isorand_min((uint64_t)asked, quota) : quota;
}

unsigned isorand_usable_processors(unsigned allowance)
{
    return (unsigned)isorand_min(isorand_processor_count(), allowance);
}
