/* ---- Raw inputs: what the first layer reads. ---- */

/* A one-hot column needs no multiplication: it picks one of each neuron's weights. A column of ramps
 * picks the summed weight of those that are fully up, and multiplies only the one that is partly up. */
#define MODEL_USES_PICKS (MODEL_USES_ONE_HOT || MODEL_USES_RAMPS)

typedef struct {
  size_t offset; /* of the weight */
#if MODEL_USES_RAMPS
  model_level rise; /* how far it goes on towards the next weight */
#endif
} model_pick;

typedef struct {
  size_t count;   /* of columns that pick */
  size_t choices; /* their weights; a 0 for an unseen label comes first */
#if MODEL_USES_RAMPS
  model_total rises; /* summed */
#endif
  model_pick each[MODEL_MAX_PICKS];
} model_picks;

MODEL_COMPACT void model_add_pick(model_picks *picks, size_t offset, model_level rise) {
#if MODEL_USES_RAMPS
  picks->each[picks->count].rise = rise;
  picks->rises += rise;
#endif
  (void)rise;
  picks->each[picks->count++].offset = offset;
}

/* Takes the widths of the column's ramps. */
MODEL_INLINE void model_pick_ramp(model_picks *picks, model_address *at, model_total position) {
  uint8_t left = model_take_byte(at);
  model_address widths = *at;
  model_level rise = 0;
  *at += (size_t)left * MODEL_WIDTH_BYTES;
  picks->choices += left + 1u;
  for (; left; left--) {
    model_total width = model_take_width(&widths);
    if (position < width) {
      rise = model_rise(position, width);
      break;
    }
    position -= width;
  }
  model_add_pick(picks, (picks->choices - left) * sizeof rise, rise);
}

MODEL_COMPACT uint8_t model_is_nan(float raw) {
  uint32_t bits = model_bits(raw);
  /* Most numbers fail the first test, which is quick. */
  return ((uint8_t)(bits >> 24) & 0x7F) == 0x7F && (bits & 0xFFFFFFUL) > 0x800000UL;
}

/* The label's index plus 1, or 0 for a label that training never saw. */
MODEL_COMPACT uint16_t model_label_code(float raw, uint16_t count, uint16_t blank) {
  uint16_t index;
  if (model_is_nan(raw)) return blank;
  if (model_bits(raw) >= 0x47000000UL && model_bits(raw) != 0x80000000UL) return 0; /* 0..32767 */
  index = (uint16_t)raw;
  return index < count ? (uint16_t)(index + 1) : 0;
}

/* Takes the column's missing-value codes. */
MODEL_COMPACT uint8_t model_is_missing(model_address *at, float raw) {
  uint8_t count = model_take_byte(at), missing = model_is_nan(raw);
  for (; MODEL_USES_CODES && count; count--)
    if (raw == model_take_f32(at)) missing = 1;
  return missing;
}

/* Only ramps take the signed logarithm, which is log(1 + |raw| / shift) with the sign of raw. */
MODEL_INLINE float model_logged(float raw, float shift, uint8_t flags) {
  uint32_t sign = model_bits(raw) & 0x80000000UL;
  if (!(MODEL_USES_RAMPS && flags & MODEL_IS_SIGNED)) return model_log(raw + shift);
  raw = model_log(model_from_bits(model_bits(raw) ^ sign) / shift + 1.0f);
  return model_from_bits(model_bits(raw) ^ sign);
}

MODEL_COMPACT model_address model_columns(model_address blob) {
  return blob + MODEL_AT_SHAPES + MODEL_WINDOW_BYTES +
         MODEL_SHAPE_BYTES * model_byte(blob + MODEL_AT_LAYERS);
}

/* A fault detector has no layers: its one output is the reading's novelty. */
MODEL_INLINE uint8_t model_is_detector(model_address blob) {
  return MODEL_CHOOSES(MODEL_USES_DETECTOR, MODEL_USES_NETWORK, !model_byte(blob + MODEL_AT_LAYERS));
}

/* Adds a level. A pushed blob may be damaged, and give more of them than it declares. */
MODEL_COMPACT void model_put(model_level **next, const model_level *first, model_level level) {
  if (MODEL_STORAGE != MODEL_IN_SKETCH || *next != first + MODEL_MAX_EVEN) *(*next)++ = level;
}

/* Fills `levels` and `picks`, and returns the address of the first neuron. */
static inline model_address model_encode(model_address blob, const model_input *inputs,
                                         model_level *levels, model_picks *picks) {
  const model_input *end = inputs + model_u16(blob + MODEL_AT_INPUTS);
  model_address at = model_columns(blob);
  model_level *next = levels;
  while (inputs != end) {
    uint8_t flags = model_take_byte(&at), missing, left, ramped;
    model_total position;
    model_address codes = at;
    float raw = *inputs++;
    if (MODEL_USES_LABELS && flags & MODEL_IS_LABEL) {
      uint16_t count = model_take_u16(&at),
               code = model_label_code(raw, count, model_take_u16(&at));
      if (MODEL_USES_ONE_HOT && flags & MODEL_IS_ONE_HOT) {
        model_add_pick(picks, code ? (picks->choices + code) * sizeof *levels : 0, 0);
        picks->choices += count;
        continue;
      }
      missing = !code;
      raw = (float)code;
    } else {
      missing = model_is_missing(&at, raw);
      if (MODEL_USES_LOG && flags & MODEL_IS_LOG) raw = model_logged(raw, model_take_f32(&at), flags);
    }
    ramped = MODEL_USES_RAMPS && flags & MODEL_HAS_RAMPS;
    position = model_position(&at, raw, missing, ramped);
    if (ramped)
      model_pick_ramp(picks, &at, position);
    else
      model_put(&next, levels, (model_level)position);
    if (MODEL_USES_FLAGS && flags & MODEL_IS_FLAGGED)
      model_put(&next, levels, missing ? (model_level)MODEL_TOP : (model_level)0);
    if (MODEL_USES_CODES && flags & MODEL_HAS_CODE_FLAGS)
      for (left = model_take_byte(&codes); left; left--) {
        uint8_t is_code = inputs[-1] == model_take_f32(&codes);
        model_put(&next, levels, is_code ? (model_level)MODEL_TOP : (model_level)0);
      }
  }
  return at;
}
