/* ---- Fixed-point numbers. A neuron reads and gives levels, from 0 to MODEL_TOP. ---- */

enum {
  MODEL_TOP = MODEL_BITS == 8 ? 255 : 16384,
  MODEL_ONE_HOT_WEIGHT = MODEL_BITS == 8 ? 256 : 16,
  MODEL_SCALING_BYTES = 9,
  MODEL_WIDTH_BYTES = 3
};

/* round(|raw| * 2^n) by shifts alone, or 2^24 - 1 past the largest exponent. */
MODEL_INLINE model_total model_magnitude(uint32_t bits, uint8_t largest_exponent) {
  uint8_t exponent = (uint8_t)((uint16_t)((uint16_t)(bits >> 16) << 1) >> 8);
  uint8_t shift = (uint8_t)(largest_exponent - exponent);
  model_total doubled = (model_total)((bits & 0x7FFFFFUL) | 0x800000UL);
  if (exponent > largest_exponent) return 0xFFFFFFUL;
  if (shift >= 24) return 0;
  if (shift & 16) doubled >>= 16;
  if (shift & 8) doubled >>= 8;
  doubled >>= shift & 7;
  return doubled - (doubled >> 1);
}

/* Takes a column's scaling. The position has 23 bits if `fine`, and is otherwise a level. */
MODEL_INLINE model_total model_position(model_address *at, float raw, uint8_t missing,
                                        uint8_t fine) {
  model_total magnitude = model_magnitude(model_bits(raw), model_take_byte(at));
  uint32_t moved = model_take_u32(at);
  uint16_t top = model_take_u16(at), fill = model_take_u16(at), level;
  moved = model_bits(raw) & 0x80000000UL ? moved - magnitude : moved + magnitude;
  if (fine) { /* it has no top, and its fill takes both fields */
    if (missing) moved = (uint32_t)fill << 16 | top;
    return (model_total)(moved & 0x80000000UL ? 0 : moved >> 24 ? 0xFFFFFFUL : moved);
  }
  level = moved & 0x80000000UL ? 0 : moved < top ? (uint16_t)moved : top;
  return (model_level)(missing ? fill : level);
}

#define model_take_width(at) ((model_total)(model_take_u24(at) & 0xFFFFFFUL))

/* How far up a ramp is, in 4096ths (256ths at 8 bits), by long division. */
MODEL_INLINE model_level model_rise(model_total position, model_total width) {
  model_level rise = 0;
  uint8_t bits = MODEL_BITS == 8 ? 8 : 12;
  do {
    position <<= 1;
    rise = (model_level)(rise << 1);
    if (position >= width) {
      position -= width;
      rise |= 1;
    }
  } while (--bits);
  return rise;
}

/* A ramp's own weight is the step between two summed ones. Like any other, it gets half its range. */
MODEL_INLINE model_total model_ramp_term(model_level below, model_level above, model_level rise) {
  model_level weight = (model_level)(((unsigned)above - below) ^ 1u << (MODEL_BITS - 1));
  return (model_total)((uint32_t)weight * rise >> (MODEL_BITS - 8));
}

/* Weights are stored with half their range added, which adds this much to every total. */
MODEL_INLINE model_total model_weight_offset(const model_level *levels, size_t count) {
  const model_level *end = levels + count;
  model_total total = 0;
  if (!count) return 0;
  do total += *levels++;
  while (levels != end);
  return total << 7;
}

/* A total wraps freely on the way; the export has proved that its end fits 24 bits. */
#define model_start(at) ((model_total)model_take_u24(at))
#define model_finish(total, at) model_scale(total, model_take_u16(at))

/* Layers with very large weights count their sums in coarser steps; this undoes that. */
MODEL_COMPACT uint16_t model_shift_sum(model_total steps, uint8_t sum_shift, uint16_t limit) {
  uint16_t shifted = (uint16_t)steps;
  if (steps > limit) return limit;
  for (; MODEL_USES_SUM_SHIFT && sum_shift; sum_shift--) {
    if (shifted > limit / 2) return limit;
    shifted = (uint16_t)(shifted << 1);
  }
  return shifted;
}

/* A falling curve, with 256 places between each entry of its table and the next. */
MODEL_COMPACT uint16_t model_interpolate(const uint16_t *table, uint16_t place) {
  uint32_t pair = MODEL_READ_PAIR(table + (place >> 8));
  uint16_t before = (uint16_t)pair, fall = (uint16_t)(before - (uint16_t)(pair >> 16));
  return (uint16_t)(before - ((uint16_t)(fall * (place & 0xFFu) + 128u) >> 8));
}

MODEL_COMPACT model_level model_sigmoid(model_sum sum, uint8_t sum_shift) {
  uint8_t negative = (uint8_t)((model_total)sum >> 16) & 0x80;
  uint16_t place;
  if (negative) sum = ~sum;
  place = model_shift_sum((model_total)sum, sum_shift, MODEL_SIGMOID_END);
#if MODEL_BITS == 8
  model_level tail = MODEL_READ(model_sigmoid_tail + place);
#else
  /* From 4 on the curve is nearly flat, and its entries lie four times as far apart. */
  model_level tail = model_interpolate(
      model_sigmoid_tail, place < 0x4000 ? place : (uint16_t)(0x3000 + (place >> 2)));
#endif
  return (model_level)(negative ? tail : MODEL_TOP - tail);
}

MODEL_INLINE model_level model_clip(uint8_t activation, model_sum sum) {
  (void)activation; /* a hidden linear layer is stored shifted above zero */
  return (model_level)(sum < 0 ? 0 : sum > MODEL_TOP ? (model_sum)MODEL_TOP : sum);
}

/* value / 2^bits, by way of the exponent. */
MODEL_INLINE float model_fraction(uint32_t value, uint8_t bits) {
  return value ? model_from_bits(model_bits((float)value) - ((uint32_t)bits << 23)) : 0.0f;
}

MODEL_INLINE float model_score(model_level level) {
  return MODEL_BITS == 8 ? model_fraction(level * 257u, 16) : model_fraction(level, 14);
}

/* 32768, halved for every 4096 steps that `sum` lies below `largest`. */
static inline uint16_t model_softmax_exp(model_sum sum, model_sum largest, uint8_t sum_shift) {
  uint16_t place = model_shift_sum((model_total)largest - (model_total)sum, sum_shift, 0xFFFF);
  uint16_t within = model_interpolate(model_exp2_table, (uint16_t)((place & 0xFFF) << 2));
  return (uint16_t)((uint16_t)(within << 1) >> (place >> 12));
}

MODEL_INLINE void model_softmax(const model_sum *sums, size_t count, model_sum largest,
                                uint8_t sum_shift, float *outputs) {
  const model_sum *sum, *end = sums + count;
  uint32_t total = 0;
  uint16_t inverse;
  for (sum = sums; sum != end; sum++) total += model_softmax_exp(*sum, largest, sum_shift);
  inverse = (uint16_t)(0x40000000UL / total);
  for (sum = sums; sum != end; sum++)
    *outputs++ =
        model_fraction((uint32_t)model_softmax_exp(*sum, largest, sum_shift) * inverse, 30);
}
