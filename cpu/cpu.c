#include "cpu.h"

isorand_status isorand_cpu_run(const isorand_cpu *cpu, const isorand_request *request, const isorand_plan *plan,
                               void *out)
{
    const isorand_profile profile = request->array.profile;
    if (plan->sort_rounds > 0)
        return isorand_cpu_sort(cpu, plan, out);
    if (profile == ISORAND_TORCH_CPU || profile == ISORAND_TORCH_CPU_LEGACY)
        isorand_cpu_torch(cpu->isa, request, plan, out);
    else if (plan->kernel == KERNEL_SERIAL)
        isorand_cpu_xoshiro(cpu->isa, request, plan, out);
    else
        isorand_cpu_fill(cpu, plan, request->cursor, out);
    return ISORAND_OK;
}
