/* ---- The fixed-point multiplications: tuned for AVR, and portable with the same bits. ----
 *
 * model_dot adds weights times levels to a total, and moves `at` past the weights. All are
 * unsigned, and only the total's low 24 bits count. A 16-bit product leaves out its lowest byte.
 * model_scale reads those 24 bits as signed, and multiplies them by gain / 65536; it leaves out
 * the product of the two lowest bytes. */

#if MODEL_BITS == 8
typedef uint8_t model_level;
#define model_weight(at) model_byte(at)
#else
typedef uint16_t model_level;
#define model_weight(at) model_u16(at)
#endif

#if defined(__AVR_HAVE_MUL__) && defined(__UINT24_MAX__) && MODEL_STORAGE != MODEL_IN_SKETCH && \
    !defined(MODEL_PORTABLE)

typedef __uint24 model_total;
typedef __int24 model_sum;

#if MODEL_STORAGE == MODEL_IN_FAR_FLASH
#define MODEL_LOAD "elpm "
#else
#define MODEL_LOAD "lpm "
#endif

/* Adds the latest product to the total's two low bytes, and carries. */
#define MODEL_ADD "add %A[sum], r0\n adc %B[sum], r1\n adc %C[sum], %[zero]\n"

#if MODEL_BITS == 8
#define MODEL_TERM /* 10 cycles */ MODEL_LOAD "r0, Z+\n ld r1, X+\n mul r0, r1\n" MODEL_ADD
#define MODEL_PRODUCT "mul %[w], %[x]\n" MODEL_ADD
#define MODEL_SCRATCH
#else
#define MODEL_TERM /* 28 cycles */                  \
  MODEL_LOAD "%A[w], Z+\n" MODEL_LOAD "%B[w], Z+\n" \
  "ld %A[x], X+\n ld %B[x], X+\n" MODEL_PRODUCT
#define MODEL_PRODUCT                                           \
  "mul %A[w], %B[x]\n" MODEL_ADD "mul %B[w], %A[x]\n" MODEL_ADD \
  "mul %A[w], %A[x]\n mov %A[x], r1\n mul %B[w], %B[x]\n"       \
  "add %A[sum], %A[x]\n adc %B[sum], r0\n adc %C[sum], r1\n"
#define MODEL_SCRATCH , [w] "=&r"(weight), [x] "=&r"(level)
#endif

/* A large network takes 1, 2 and 4 terms as the count's low bits say, then 8 a turn. A small one
 * would gain little for the flash. */
#if MODEL_UNROLLED
#define MODEL_TERMS                                                               \
  ".irp bit, 0, 1, 2\n sbrs %A[count], \\bit\n rjmp 1f\n"                         \
  ".rept 1 << \\bit\n" MODEL_TERM ".endr\n 1:\n .endr\n"                          \
  "rjmp 3f\n 2:\n .rept 8\n" MODEL_TERM ".endr\n"                                 \
  "3: sbiw %[count], 8\n brcs 4f\n rjmp 2b\n 4:\n"
#else
#define MODEL_TERMS "rjmp 2f\n 1:\n" MODEL_TERM "2: sbiw %[count], 1\n brcc 1b\n"
#endif

MODEL_INLINE model_total model_dot(model_total sum, model_address *at, const model_level *levels,
                                   size_t count) {
  uint16_t low = (uint16_t)*at;
  uint16_t weight __attribute__((unused)), level __attribute__((unused));
  uint8_t zero;
#if MODEL_STORAGE == MODEL_IN_FAR_FLASH
  RAMPZ = (uint8_t)(*at >> 16);
#endif
  __asm__ volatile("clr %[zero]\n" MODEL_TERMS "clr r1"
                   : [sum] "+r"(sum), "+z"(low), "+x"(levels), [count] "+w"(count),
                     [zero] "=&r"(zero) MODEL_SCRATCH
                   :
                   : "memory");
#if MODEL_STORAGE == MODEL_IN_FAR_FLASH
  *at = (uint32_t)RAMPZ << 16 | low;
#else
  *at = (model_address)low;
#endif
  return sum;
}

#if MODEL_STORAGE == MODEL_IN_AVR_FLASH && defined(__OPTIMIZE__) /* -O0 cannot spare the pointers */
#define MODEL_TUNED_PICKS

/* The loop of model_sum_picks, for which the compiler runs out of registers. */
MODEL_INLINE model_total model_pick_terms(model_total sum, model_total *picked, model_address at,
                                          const void *picks, size_t count) {
  model_total picked_sum = 0;
  model_address weights;
  model_level weight, level;
  uint8_t zero;
  __asm__("clr %[zero]\n"
          "1: ld r30, X+\n ld r31, X+\n add r30, %A[at]\n adc r31, %B[at]\n"
#if MODEL_BITS == 8
          "lpm %[x], Z+\n add %A[picked], %[x]\n adc %B[picked], %[zero]\n adc %C[picked], %[zero]\n"
          "lpm %[w], Z\n sub %[w], %[x]\n subi %[w], 0x80\n ld %[x], X+\n"
#else
          "lpm %A[x], Z+\n lpm %B[x], Z+\n"
          "add %A[picked], %A[x]\n adc %B[picked], %B[x]\n adc %C[picked], %[zero]\n"
          "lpm %A[w], Z+\n lpm %B[w], Z\n sub %A[w], %A[x]\n sbc %B[w], %B[x]\n subi %B[w], 0x80\n"
          "ld %A[x], X+\n ld %B[x], X+\n"
#endif
          MODEL_PRODUCT "sbiw %[count], 1\n brne 1b\n clr r1"
          : [sum] "+r"(sum), [picked] "+r"(picked_sum), "+x"(picks), [count] "+w"(count),
            "=&z"(weights), [w] "=&d"(weight), [x] "=&r"(level), [zero] "=&r"(zero)
          : [at] "r"(at)
          : "memory");
  *picked = picked_sum;
  return sum;
}
#endif

MODEL_INLINE model_sum model_scale(model_total sum, uint16_t gain) {
  model_sum scaled;
  uint8_t fraction, zero;
  __asm__("clr %[zero]\n"
          "mul %C[sum], %B[gain]\n mov %B[out], r0\n mov %C[out], r1\n"
          "mul %B[sum], %A[gain]\n mov %[low], r0\n mov %A[out], r1\n"
          "mul %A[sum], %B[gain]\n add %[low], r0\n adc %A[out], r1\n"
          "adc %B[out], %[zero]\n adc %C[out], %[zero]\n"
          "mul %B[sum], %B[gain]\n add %A[out], r0\n adc %B[out], r1\n adc %C[out], %[zero]\n"
          "mul %C[sum], %A[gain]\n add %A[out], r0\n adc %B[out], r1\n adc %C[out], %[zero]\n"
          "sbrs %C[sum], 7\n rjmp 1f\n sub %B[out], %A[gain]\n sbc %C[out], %B[gain]\n"
          "1: clr r1"
          : [out] "=&r"(scaled), [low] "=&r"(fraction), [zero] "=&r"(zero)
          : [sum] "r"(sum), [gain] "r"(gain));
  return scaled;
}

#else

typedef uint32_t model_total;
typedef int32_t model_sum;

MODEL_INLINE model_total model_dot(model_total sum, model_address *at, const model_level *levels,
                                   size_t count) {
  for (; count; count--, *at += sizeof *levels)
    sum += (uint32_t)model_weight(*at) * *levels++ >> (MODEL_BITS - 8);
  return sum;
}

MODEL_INLINE model_sum model_scale(model_total sum, uint16_t gain) {
  uint32_t scaled = (uint32_t)(uint16_t)(sum >> 8) * gain + (sum & 0xFF) * (gain >> 8);
  return (model_sum)(scaled >> 8) - (sum & 0x800000UL ? (model_sum)gain << 8 : 0);
}

#endif
