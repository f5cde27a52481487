/* PyTorch's older 16-bit normals round every step to their type, starting with the uniforms. A word's low 11 or 8
 * bits therefore choose among few radii and angles, which a table holds. */
#ifndef ISORAND_CPU_LEGACY_NORMALS_H
#define ISORAND_CPU_LEGACY_NORMALS_H

typedef struct {
    float radius, cosine, sine;
} isorand_polar_step;

/* The table of 2^precision steps for f16 or bf16, which the first call makes. */
const isorand_polar_step *isorand_legacy_steps(int precision);

#endif
