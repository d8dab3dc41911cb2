/* ---- Floating-point numbers. Levels and weights stay small enough that no sum overflows. ---- */

typedef float model_level;
typedef float model_total;
typedef float model_sum;

#define MODEL_TOP 1.0f
#define MODEL_ONE_HOT_WEIGHT 1.0f
#define MODEL_SCALING_BYTES 20u
#define MODEL_WIDTH_BYTES 4u

#define model_weight(at) model_f32(at)

static inline model_level model_clip(uint8_t activation, model_sum sum) {
  return model_clamp(sum, activation == MODEL_RELU ? 0.0f : -1e15f, 1e15f);
}

MODEL_INLINE model_total model_position(model_address *at, float raw, uint8_t missing,
                                        uint8_t fine) {
  float low = model_take_f32(at), high = model_take_f32(at);
  float centred = model_clamp(raw, low, high) - model_take_f32(at);
  float level = model_times(centred, model_take_f32(at)), fill = model_take_f32(at);
  (void)fine;
  return missing ? fill : model_clip(MODEL_LINEAR, level);
}

#define model_take_width(at) model_take_f32(at)
#define model_rise(position, width) ((position) / (width))
#define model_ramp_term(below, above, rise) model_times((above) - (below), rise)

MODEL_INLINE model_total model_dot(model_total sum, model_address *at, const model_level *levels,
                                   size_t count) {
  for (; count; count--) sum += model_times(model_take_f32(at), *levels++);
  return sum;
}

/* Floats need none of the corrections that fixed point makes here. */
#define model_weight_offset(levels, count) 0.0f
#define model_start(at) model_take_f32(at)
#define model_finish(total, at) (total)
#define model_score(level) (level)

MODEL_INLINE float model_exp_neg(float gap) { return gap < 60.0f ? model_exp(-gap) : 0.0f; }

static inline model_level model_sigmoid(model_sum sum, uint8_t sum_shift) {
  float odds = model_exp_neg(sum < 0.0f ? -sum : sum);
  (void)sum_shift;
  return (sum < 0.0f ? odds : 1.0f) / (1.0f + odds);
}

MODEL_INLINE void model_softmax(const model_sum *sums, size_t count, model_sum largest,
                                uint8_t sum_shift, float *outputs) {
  float total = 0.0f;
  size_t index;
  (void)sum_shift;
  for (index = 0; index < count; index++)
    total += outputs[index] = model_exp_neg(largest - sums[index]);
  total = 1.0f / total;
  for (index = 0; index < count; index++) outputs[index] = model_times(outputs[index], total);
}
