/* isorand: one seed, the same bits on every device. Not for cryptography.
 *
 * A call that can fail returns a status and leaves a sentence in isorand_last_error(). The library never prints,
 * aborts or changes device unasked, and keeps no pointer that it was given unless a comment says so.
 * Calls, and the callbacks of studies, sources and audits, run in the default float mode; the caller's is restored.
 * A device handle may be shared between threads; a generator may not. Zero-initialise every struct:
 * reserved fields must be zero, and a field added later keeps today's behaviour at zero. */
#ifndef ISORAND_H
#define ISORAND_H

#include <stddef.h>
#include <stdint.h>

#define ISORAND_VERSION "0.2.0"
#ifdef _WIN32
#define ISORAND_API
#else
#define ISORAND_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ISORAND_OK,
    ISORAND_EINVAL,       /* the request is wrong on any device; nothing was written */
    ISORAND_ENODEV,       /* the device is not there */
    ISORAND_EUNSUPPORTED, /* this device cannot serve the request; nothing was written */
    ISORAND_ENOMEM,
    ISORAND_EDEVICE,    /* the driver failed, or the device failed its known-answer check */
    ISORAND_ECANCELLED, /* a progress callback asked to stop */
    ISORAND_ELOST       /* the GPU failed for good: the handle serves only isorand_free and isorand_close from now on */
} isorand_status;

/* The last failure on this thread. The text lasts until the thread's next failure. */
ISORAND_API const char *isorand_last_error(void);
ISORAND_API const char *isorand_version(void);

/* ---- Requests ---- */

typedef enum {
    ISORAND_V1,
    ISORAND_PHILOX,
    ISORAND_MLX,
    ISORAND_MLX_GLOBAL,
    ISORAND_JAX,
    ISORAND_JAX_LEGACY,
    ISORAND_NUMPY,
    ISORAND_XOSHIRO,
    ISORAND_XOSHIRO_SUBSTREAM,
    ISORAND_CURAND,
    ISORAND_CURAND_DEVICE,
    ISORAND_TORCH_CUDA,
    ISORAND_TORCH_CPU,
    ISORAND_TORCH_CPU_LEGACY,
    ISORAND_JAX_0_12_1,
    ISORAND_A1111
} isorand_profile;

typedef enum {
    ISORAND_BITS,
    ISORAND_UNIFORM,
    ISORAND_DENSE,
    ISORAND_NORMAL,
    ISORAND_INTEGER,
    ISORAND_BERNOULLI,
    ISORAND_BOOTSTRAP,
    ISORAND_PERMUTATION,
    ISORAND_BROWNIAN
} isorand_op;

typedef enum {
    ISORAND_DEFAULT_TYPE, /* that of the library reproduced; in v1, f32, u32 for bits, and i64 for integers */
    ISORAND_U8,
    ISORAND_U16,
    ISORAND_U32,
    ISORAND_U64,
    ISORAND_I32,
    ISORAND_I64,
    ISORAND_F16,
    ISORAND_BF16,
    ISORAND_F32,
    ISORAND_F64
} isorand_dtype;

/* The fields of isorand_array that only some rows have. Setting one that a row lacks is an error. */
enum {
    ISORAND_HAS_SUBSTREAM = 1 << 0,
    ISORAND_HAS_POSITION = 1 << 1,
    ISORAND_HAS_CARD = 1 << 2,
    ISORAND_HAS_STATE = 1 << 3,
    ISORAND_HAS_LOW = 1 << 4,
    ISORAND_HAS_HIGH = 1 << 5,
    ISORAND_HAS_MEAN_STD = 1 << 6,
    ISORAND_HAS_REPLICATES = 1 << 7, /* windows may go past the first replicate */
    ISORAND_HAS_VIA_F32 = 1 << 8,
    ISORAND_HAS_P_F64 = 1 << 9,
    ISORAND_NEEDS_TOTAL = 1 << 10 /* every element depends on the array's length */
};

enum {
    ISORAND_USE_STATE = 1 << 0, /* start from `state`, not from `seed` */
    ISORAND_VIA_F32 = 1 << 1,   /* mlx: an f16 or bf16 normal is the f32 normal cast down */
    ISORAND_P_F64 = 1 << 2,     /* jax: bernoulli's p is an f64, as with x64 on */
    ISORAND_ANY_SPREAD = 1 << 3 /* v1: for checking old arrays, allows a spread that the type cannot hold */
};

enum { ISORAND_MAX_RANK = 32 };

/* A block of a row-major array of shape `whole`: its element j is the array's element corner + j, on each axis. */
typedef struct {
    size_t rank;
    uint64_t shape[ISORAND_MAX_RANK], whole[ISORAND_MAX_RANK], corner[ISORAND_MAX_RANK];
} isorand_region;

/* Names a whole array. Element i depends on this and on i alone. docs/streams.md defines every value. */
typedef struct {
    isorand_profile profile;
    isorand_op op;
    isorand_dtype dtype;
    uint32_t flags;
    uint64_t seed;        /* for mlx and jax this is the key, first word high */
    uint64_t substream;   /* an independent sequence under the same seed */
    uint64_t position;    /* where a stateful library's generator stands before the call */
    uint64_t total;       /* the array's length; 0 leaves it open, or on a row that needs it, means `count` from 0 */
    uint64_t sample_size; /* bootstrap and permutation: replicate r is elements r * sample_size and on */
    uint64_t card;        /* torch-cuda: the card's thread count T (isorand_card_threads) */
    struct {
        double low, high;
    } uniform; /* {0, 0} means {0, 1} on a row without bounds */
    struct {
        double mean, std;
    } normal; /* {0, 0} means {0, 1} on a row without them; a mean of -0.0 is MLX's absent loc */
    struct {
        int64_t low, high;
    } integer; /* low <= value < high */
    struct {
        double p;
    } bernoulli;
    uint64_t state[6]; /* numpy: key (2 words) and counter (4), low word first; xoshiro: its 4 words */
    struct {
        double start, end;
    } brownian;                   /* the times, from -32768 to 32768, of W(end) - W(start) */
    const isorand_region *region; /* NULL, or the block that windows count in, row-major; not for indices */
    uint64_t reserved[1];
} isorand_array;

typedef enum { ISORAND_DIRECT, ISORAND_JUMP, ISORAND_SERIAL /* replayed from the start; CPU only */ } isorand_access;
typedef enum { ISORAND_EXACT, ISORAND_CLOSE } isorand_fidelity;

/* One operation of one profile in one type. */
typedef struct {
    isorand_profile profile;
    isorand_op op;
    isorand_dtype dtype;
    isorand_access access;
    isorand_fidelity fidelity; /* to the library reproduced; all devices agree either way */
    uint32_t options;          /* ISORAND_HAS_* and ISORAND_NEEDS_TOTAL */
    const char *reproduces;
    uint64_t last_substream; /* the largest values allowed */
    uint64_t last_index;
    uint64_t reserved[4];
} isorand_row;

/* Row number `index`. Returns 0 past the last. */
ISORAND_API int isorand_row_at(size_t index, isorand_row *row);
/* The row that an array's profile, op and dtype select. */
ISORAND_API isorand_status isorand_row_of(const isorand_array *array, isorand_row *row);
/* Resolves the default type, and sets uniform and normal parameters to what the library reproduced uses for none. */
ISORAND_API isorand_status isorand_set_defaults(isorand_array *array);
/* Checks a window as isorand_fill would, without a device. */
ISORAND_API isorand_status isorand_validate(const isorand_array *array, uint64_t first, uint64_t count);

/* Names are those of the command line. An unknown value has the name NULL and the size 0. */
ISORAND_API const char *isorand_profile_name(isorand_profile profile);
ISORAND_API const char *isorand_op_name(isorand_op op);
ISORAND_API const char *isorand_dtype_name(isorand_dtype dtype);
ISORAND_API size_t isorand_dtype_size(isorand_dtype dtype);
ISORAND_API isorand_status isorand_parse_profile(const char *name, isorand_profile *profile);
ISORAND_API isorand_status isorand_parse_op(const char *name, isorand_op *op);
ISORAND_API isorand_status isorand_parse_dtype(const char *name, isorand_dtype *dtype);
/* T for a card such as "RTX 4090" or "NVIDIA H100 80GB HBM3", or for T itself in decimal. */
ISORAND_API isorand_status isorand_card_threads(const char *name, uint64_t *threads);
/* The number that the element at `element` stands for; 64-bit integers are rounded. */
ISORAND_API double isorand_element_value(isorand_dtype dtype, const void *element);

/* ---- Devices ---- */

typedef struct isorand_device isorand_device;

typedef struct {
    char name[32];         /* for isorand_open */
    char description[128]; /* the hardware */
    char driver[128];
    int is_gpu;
    int has_f64;
    int has_subnormals;
    uint64_t memory_bytes; /* 0 for the host */
    uint64_t reserved[4];
} isorand_device_info;

/* Device number `index` of those present, or ISORAND_ENODEV past the last. Loads the GPU drivers. */
ISORAND_API isorand_status isorand_device_at(size_t index, isorand_device_info *info);

/* Opens "oracle", "cpu", "cpu:avx512", "cpu:avx2", "cpu:neon", "cpu:portable", "cuda:N", "opencl:N" ("cuda" and
 * "opencl" are the first) or "auto". The device has passed a known-answer check on return. */
ISORAND_API isorand_status isorand_open(isorand_device **dev, const char *name);
/* Works on your cl_command_queue, which it retains until the handle is closed. */
ISORAND_API isorand_status isorand_open_cl_queue(isorand_device **dev, void *queue);
/* Queued work still completes; a CUDA handle waits for it. A handle must outlive any CUDA graph that captured its
 * work, and must not be closed while any stream captures one. NULL is allowed. */
ISORAND_API void isorand_close(isorand_device *dev);
ISORAND_API const isorand_device_info *isorand_info(const isorand_device *dev);

/* Later calls queue their work on this CUstream or cudaStream_t of the primary context. The default is stream 0.
 * While it captures a graph, a call that would wait for it is refused with ISORAND_EUNSUPPORTED. */
ISORAND_API isorand_status isorand_set_cuda_stream(isorand_device *dev, void *stream);
/* The most CPU threads that a call may use, up to 1024. 0, the default, follows the process's affinity, its
 * control group's limit and OMP_NUM_THREADS. */
ISORAND_API isorand_status isorand_set_threads(isorand_device *dev, unsigned threads);
/* The most elements in one GPU launch or CPU task, at least 1024; 0 restores the default. It changes no value, and
 * cannot lengthen a launch past the default, which is chosen to stay clear of a display's watchdog. */
ISORAND_API isorand_status isorand_set_chunk(isorand_device *dev, uint64_t elements);
/* Whether the device can serve a valid array: ISORAND_EUNSUPPORTED says why not. */
ISORAND_API isorand_status isorand_supports(isorand_device *dev, const isorand_array *array);
/* Waits for the work queued on the handle's stream or queue, and reports any of it that failed. */
ISORAND_API isorand_status isorand_wait(isorand_device *dev);

/* ---- Memory ---- */

typedef enum { ISORAND_HOST, ISORAND_CUDA, ISORAND_OPENCL } isorand_space;

/* A view of size_bytes bytes that start offset_bytes into a pointer or a cl_mem. It owns nothing. */
typedef struct {
    isorand_space space;
    void *handle;
    size_t offset_bytes, size_bytes;
} isorand_mem;

static inline isorand_mem isorand_mem_in(isorand_space space, void *handle, size_t size_bytes)
{
    isorand_mem mem = {space, handle, 0, size_bytes};
    return mem;
}
#define isorand_host_mem(pointer, size_bytes) isorand_mem_in(ISORAND_HOST, pointer, size_bytes)
#define isorand_cuda_mem(pointer, size_bytes) isorand_mem_in(ISORAND_CUDA, pointer, size_bytes)
#define isorand_cl_mem(buffer, size_bytes) isorand_mem_in(ISORAND_OPENCL, buffer, size_bytes)

/* The device's own kind of memory, for programs that use no vendor header. Free it before closing the device.
 * Freeing CUDA memory waits for the device. While the handle's stream captures a graph, it is put off to a later call.
 */
ISORAND_API isorand_status isorand_alloc(isorand_device *dev, size_t size_bytes, isorand_mem *mem);
ISORAND_API void isorand_free(isorand_device *dev, isorand_mem mem);
/* Both copy the whole view, after queued work, and wait. */
ISORAND_API isorand_status isorand_read(isorand_device *dev, isorand_mem from, void *to);
ISORAND_API isorand_status isorand_write(isorand_device *dev, const void *from, isorand_mem to);

/* ---- Making and checking arrays ---- */

/* Writes elements [first, first + count) to the start of `mem`, which is aligned for the type. A permutation's window
 * is whole replicates. Any device fills host memory and is done on return; device memory is filled by queued work. */
ISORAND_API isorand_status isorand_fill(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count,
                                        isorand_mem mem);

typedef enum {
    ISORAND_CAUSE_UNKNOWN,
    ISORAND_CAUSE_ROUNDING,  /* last bits only: another math library, or fusing */
    ISORAND_CAUSE_SHIFT,     /* from first_index on, element i is the expected element i + shift */
    ISORAND_CAUSE_CARD,      /* PyTorch on another card; `card` is its T, or the T where agreement ends */
    ISORAND_CAUSE_UNWRITTEN, /* one value from some index to the end */
    ISORAND_CAUSE_NARROWED,  /* the values went through the type `narrowed_to` */
    ISORAND_CAUSE_PROFILE,   /* the same seed under `profile` */
    ISORAND_CAUSE_SEED       /* the seed's low 32 bits under `profile`, as JAX keeps them with x64 off */
} isorand_cause;

typedef struct {
    uint64_t mismatches;
    uint64_t first_index, expected_bits, actual_bits; /* of the first mismatch, indexed as in the array */
    uint64_t last_index;
    uint64_t max_ulps, ulps[64]; /* ulps[k] mismatches lie from 2^k to 2^(k+1) - 1 values of the type apart */
    isorand_dtype dtype;         /* of the bits and distances */
    isorand_cause cause;         /* the likely one, where the evidence shows it; it says which of the next are set */
    isorand_profile profile;
    isorand_dtype narrowed_to;
    int64_t shift;
    uint64_t card;
    char explanation[256]; /* the cause in words, or empty */
    uint64_t reserved[4];
} isorand_diff;

/* "rounding", "shift", "card", "unwritten", "narrowed", "profile" or "seed"; NULL for an unknown cause. */
ISORAND_API const char *isorand_cause_name(isorand_cause cause);

/* Compares `mem`, which `dev` can read, with the oracle's window, and waits. A mismatch is a result, not a failure;
 * an empty window, which could show nothing, is refused. */
ISORAND_API isorand_status isorand_check(isorand_device *dev, const isorand_array *array, uint64_t first,
                                         uint64_t count, isorand_mem mem, isorand_diff *diff);

/* ---- Successive calls ---- */

/* A profile with ISORAND_HAS_POSITION moves as its library's generator does. v1 and philox take the next window of
 * their stream, with `position` counting its words. mlx and jax split the key, keep key 0 and draw with key 1. */
typedef struct isorand_generator isorand_generator;

/* Takes profile, seed, substream, position, card, state and ISORAND_USE_STATE from `start`. */
ISORAND_API isorand_status isorand_generator_open(isorand_generator **gen, const isorand_array *start);
ISORAND_API isorand_status isorand_generator_copy(isorand_generator **copy, const isorand_generator *gen);
ISORAND_API void isorand_generator_close(isorand_generator *gen);
/* One call of the library, for `count` elements, written as by isorand_fill. `call` gives op, dtype, flags and
 * parameters, and leaves the generator's fields zero. A call that fails does not move the generator. */
ISORAND_API isorand_status isorand_generator_draw(isorand_generator *gen, isorand_device *dev,
                                                  const isorand_array *call, uint64_t count, isorand_mem mem);
/* A window of the next call, whose length is call->total. The generator moves when a window reaches that end. */
ISORAND_API isorand_status isorand_generator_window(isorand_generator *gen, isorand_device *dev,
                                                    const isorand_array *call, uint64_t first, uint64_t count,
                                                    isorand_mem mem);
/* Copies `count` host items to `to` in the order of the generator's next permutation. The two must not overlap. */
ISORAND_API isorand_status isorand_generator_shuffle(isorand_generator *gen, isorand_device *dev, const void *from,
                                                     void *to, uint64_t count, size_t item_bytes);
/* Moves ahead by a 256-bit distance, low word first, in units of `position`. Past 2^64 only xoshiro and numpy can.
 * It drops any value held over; and numpy, as in its own advance(), first drops the rest of its block of 4 words. */
ISORAND_API isorand_status isorand_generator_skip(isorand_generator *gen, const uint64_t distance[4]);
/* The array fields that name where the generator stands. They leave out a value held over for the next call:
 * NumPy's half word after an odd count of f32, and PyTorch's second normal after an odd count below 16. */
ISORAND_API void isorand_generator_tell(const isorand_generator *gen, isorand_array *start);

/* All of a generator, held values included. It has no pointers, so its bytes can be stored or sent. */
typedef struct {
    isorand_array start, held;
    uint64_t held_index;
    double held_normal;
    uint32_t holds_normal, spent;
    uint64_t reserved[4];
} isorand_generator_state;

ISORAND_API void isorand_generator_save(const isorand_generator *gen, isorand_generator_state *state);
ISORAND_API isorand_status isorand_generator_restore(isorand_generator **gen, const isorand_generator_state *state);

/* ---- Building blocks, on the host ---- */

/* One Philox4x32-10 block, in place; the key's low half is k0. */
ISORAND_API void isorand_philox_block(uint64_t key, uint32_t block[4]);
/* Advances a SplitMix64 state and returns its next word. */
ISORAND_API uint64_t isorand_splitmix64(uint64_t *state);

/* An MLX or JAX key is 64 bits, first word high, and serves as a `seed`. This gives the library's two words. */
ISORAND_API void isorand_key_words(uint64_t key, uint32_t words[2]);
ISORAND_API uint64_t isorand_mlx_key(uint64_t seed);
ISORAND_API uint64_t isorand_jax_key(uint64_t seed, int x64);
ISORAND_API uint64_t isorand_jax_fold_in(uint64_t key, uint32_t data);
/* Splits a key into `count` keys, as an MLX or a JAX profile does. */
ISORAND_API isorand_status isorand_split(isorand_profile profile, uint64_t key, uint64_t count, uint64_t *keys);
/* The f32 erfinv behind the normals of an MLX or a JAX profile: infinite at -1 and 1, NaN beyond. */
ISORAND_API isorand_status isorand_erfinv(isorand_profile profile, const float *x, size_t count, float *y);

typedef enum {
    ISORAND_CONVERT_EXACT,
    ISORAND_CONVERT /* as rand_float, inexact below the normals */
} isorand_dense_form;

/* Writes `count` dense uniforms of type f32 or f64, calling next_word(context) for each word that it needs:
 * at most 3 for an f32 and 18 for an f64. `words_used` may be NULL. */
ISORAND_API isorand_status isorand_dense_convert(isorand_dense_form form, isorand_dtype dtype,
                                                 uint64_t (*next_word)(void *), void *context, size_t count, void *out,
                                                 uint64_t *words_used);

#ifdef __cplusplus
}
#endif

#endif
