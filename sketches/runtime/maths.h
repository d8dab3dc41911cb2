/* ---- Floating point that gives the same bits everywhere, which a maths library does not. ---- */

MODEL_INLINE float model_times(float a, float b) {
#ifndef __AVR__
  volatile /* so that no compiler fuses the product with an addition and skips its rounding */
#endif
  float product = a * b;
  return product;
}

MODEL_INLINE float model_clamp(float x, float low, float high) {
  return x > low ? (x < high ? x : high) : low;
}

static inline float model_exp(float x) {
  float exponent = model_times(model_clamp(x, -80.0f, 88.0f), 1.442695f);
  int whole = (int)(exponent + 128.5f) - 128;
  float rest = exponent - (float)whole;
  float power = model_times(rest, 0.009582854f) + 0.055906426f; /* 2^rest, to 3 in a million */
  power = model_times(rest, power) + 0.24024099f;
  power = model_times(rest, power) + 0.6931242f;
  power = model_times(rest, power) + 1.0f;
  return model_from_bits(model_bits(power) + ((uint32_t)whole << 23));
}

static inline float model_log(float x) {
  uint32_t bits = model_bits(x > 1e-37f ? x : 1e-37f);
  int whole = (int)((bits + 0x4AFB0DUL) >> 23) - 127;
  float rest = model_from_bits(bits - ((uint32_t)whole << 23)); /* 0.707 to 1.414 */
  float ratio = (rest - 1.0f) / (rest + 1.0f);
  float square = model_times(ratio, ratio);
  float series = model_times(square, 0.2857143f) + 0.4f;
  series = model_times(square, series) + 0.6666667f;
  series = model_times(square, series) + 2.0f;
  return model_times((float)whole, 0.6931472f) + model_times(ratio, series);
}
