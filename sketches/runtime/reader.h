/* ---- Reading the model, which stays where it is stored. All values are little-endian. ---- */

#ifdef __GNUC__
#define MODEL_INLINE static inline __attribute__((always_inline))
/* For the busy loop: on an AVR it is slow to reach its variables past a caller's buffers. */
#define MODEL_APART static __attribute__((noinline, unused))
#else
#define MODEL_APART static inline
#define MODEL_INLINE static inline
#endif

/* A sketch that takes pushes has every part of the runtime, and is shorter of flash than of time. */
#if MODEL_STORAGE == MODEL_IN_SKETCH
#define MODEL_COMPACT MODEL_APART
#else
#define MODEL_COMPACT MODEL_INLINE
#endif

/* Whether to take a branch. With nothing else to choose from, the test is compiled out. */
#define MODEL_CHOOSES(branch, others, test) ((branch) && (!(others) || (test)))

#if MODEL_STORAGE == MODEL_IN_SKETCH
typedef size_t model_address; /* the sketch supplies model_byte */
#elif MODEL_STORAGE == MODEL_IN_FAR_FLASH
typedef uint32_t model_address;
#define model_byte(at) pgm_read_byte_far(at)
#else
typedef const uint8_t *model_address;
#define model_byte(at) MODEL_READ(at)
#endif

/* A `take` reads a value and moves `at` past it. */
#if MODEL_STORAGE == MODEL_IN_AVR_FLASH && defined(__AVR_HAVE_LPMX__) && defined(__UINT24_MAX__)
#define model_u16(at) pgm_read_word(at)
#define model_u32(at) pgm_read_dword(at)
#define MODEL_TAKE(name, type, loads)             \
  MODEL_INLINE type name(model_address *at) {     \
    type value;                                   \
    __asm__(loads : "=&r"(value), "+z"(*at));     \
    return value;                                 \
  }
MODEL_TAKE(model_take_byte, uint8_t, "lpm %0, Z+")
MODEL_TAKE(model_take_u16, uint16_t, "lpm %A0, Z+\n lpm %B0, Z+")
MODEL_TAKE(model_take_u24, __uint24, "lpm %A0, Z+\n lpm %B0, Z+\n lpm %C0, Z+")
MODEL_TAKE(model_take_u32, uint32_t, "lpm %A0, Z+\n lpm %B0, Z+\n lpm %C0, Z+\n lpm %D0, Z+")
#else
static inline uint16_t model_u16(model_address at) {
  return (uint16_t)(model_byte(at) | (unsigned)model_byte(at + 1) << 8);
}

static inline uint32_t model_u32(model_address at) {
  return model_u16(at) | (uint32_t)model_u16(at + 2) << 16;
}

#define model_take_byte(at) model_byte((*(at))++)
#define model_take_u16(at) model_u16((*(at) += 2) - 2)
#define model_take_u24(at) model_u32((*(at) += 3) - 3) /* no one looks at its top byte */
#define model_take_u32(at) model_u32((*(at) += 4) - 4)
#endif

MODEL_INLINE uint32_t model_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

MODEL_INLINE float model_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

MODEL_INLINE float model_f32(model_address at) { return model_from_bits(model_u32(at)); }

MODEL_INLINE float model_take_f32(model_address *at) { return model_from_bits(model_take_u32(at)); }

/* Where each field of the model's header starts. */
enum {
  MODEL_AT_VERSION = 0,
  MODEL_AT_BITS = 1,
  MODEL_AT_INPUTS = 2,
  MODEL_AT_OUTPUTS = 4,
  MODEL_AT_LABELS = 6,
  MODEL_AT_HASH = 8,
  MODEL_AT_BOXES = 12,
  MODEL_AT_ALLOWANCE = 14,
  MODEL_AT_SPREAD = 15,
  MODEL_AT_UNITS = 16,
  MODEL_AT_LAYERS = 17,
  MODEL_AT_BOUNDS_OFFSET = 18,
  MODEL_AT_TEXT_OFFSET = 22,
  MODEL_AT_SHAPES = 26
};

/* The same for a layer's shape, which starts with the number of levels that the layer reads. */
enum { MODEL_AT_NEURONS = 2, MODEL_AT_ACTIVATION = 4, MODEL_AT_SUM_SHIFT = 5 };
#define MODEL_SHAPE_BYTES 6u

/* The flags that start a column's record. */
enum {
  MODEL_IS_LABEL = 1,
  MODEL_IS_ONE_HOT = 2, /* of a label */
  MODEL_IS_SIGNED = 2,  /* of a logarithm */
  MODEL_IS_LOG = 4,
  MODEL_IS_FLAGGED = 8,
  MODEL_IS_COMPLETE = 16,
  MODEL_IS_WATCHED = 32,
  MODEL_HAS_CODE_FLAGS = 64,
  MODEL_HAS_RAMPS = 128
};

/* Activations. A tanh is stored as a stretched sigmoid. */
enum { MODEL_LINEAR, MODEL_RELU, MODEL_SIGMOID, MODEL_SOFTMAX };
