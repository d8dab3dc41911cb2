/* ---- A model that came over the wire. `blob` is the address of its first byte. ---- */

static inline uint16_t model_blob_outputs(model_address blob) {
  return model_u16(blob + MODEL_AT_OUTPUTS);
}

static inline uint16_t model_blob_labels(model_address blob) {
  return model_u16(blob + MODEL_AT_LABELS);
}

static inline uint32_t model_blob_hash(model_address blob) {
  return model_u32(blob + MODEL_AT_HASH);
}

static inline model_address model_blob_part(model_address blob, uint8_t field) {
  return blob + (model_address)model_u32(blob + field);
}

#ifdef MODEL_CHANNELS
#define model_blob_inputs(blob) MODEL_CHANNELS

static inline int model_blob_conclude(model_address blob, const model_stream *stream,
                                      float *outputs) {
  return model_decide_window(blob, model_blob_part(blob, MODEL_AT_BOUNDS_OFFSET), stream, outputs);
}

static inline int model_blob_is_ours(model_address blob) {
  return model_byte(blob + MODEL_AT_VERSION) == MODEL_VERSION &&
         model_byte(model_window(blob) + MODEL_AT_CHANNELS) == MODEL_CHANNELS &&
         model_byte(model_window(blob) + MODEL_AT_GESTURES) == MODEL_GESTURES;
}
#else
static inline uint16_t model_blob_inputs(model_address blob) {
  return model_u16(blob + MODEL_AT_INPUTS);
}

static inline int model_blob_answer(model_address blob, const float *inputs, float *outputs) {
  return model_decide(blob, model_blob_part(blob, MODEL_AT_BOUNDS_OFFSET), inputs, outputs);
}

static inline int model_blob_familiar(model_address blob, const float *inputs) {
  return model_is_familiar(blob, model_blob_part(blob, MODEL_AT_BOUNDS_OFFSET), inputs);
}

static inline int model_blob_is_ours(model_address blob) {
  uint8_t version = model_byte(blob + MODEL_AT_VERSION);
  return version && version <= MODEL_VERSION && version != MODEL_WINDOW_VERSION;
}
#endif

static inline char model_blob_label_char(model_address blob, int label, size_t index) {
  return model_text_at(blob, model_blob_part(blob, MODEL_AT_TEXT_OFFSET), label, index);
}

/* Ask this first. Whatever else it holds, a blob that passes cannot overrun a buffer. */
static inline int model_blob_fits(model_address blob) {
  model_address shape = blob + MODEL_AT_SHAPES;
  uint16_t outputs = model_blob_outputs(blob);
  uint8_t left = model_byte(blob + MODEL_AT_LAYERS);
  if (!model_blob_is_ours(blob) || model_byte(blob + MODEL_AT_BITS) != MODEL_BITS || !outputs ||
      outputs > MODEL_MAX_OUTPUTS || model_u16(blob + MODEL_AT_INPUTS) > MODEL_MAX_INPUTS ||
      model_u16(blob + MODEL_AT_BOXES) > MODEL_MAX_BOXES ||
      (!model_byte(blob + MODEL_AT_SPREAD) && model_blob_labels(blob) > outputs))
    return 0;
  if (!left) return outputs == 1;
  if (model_u16(shape) > MODEL_MAX_EVEN) return 0;
  for (; left > 1; left--, shape += MODEL_SHAPE_BYTES) {
    uint16_t neurons = model_u16(shape + MODEL_AT_NEURONS);
    if (neurons > MODEL_MAX_ODD || neurons != model_u16(shape + MODEL_SHAPE_BYTES)) return 0;
  }
  return model_u16(shape + MODEL_AT_NEURONS) == outputs;
}
