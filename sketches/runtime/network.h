/* ---- The network. ---- */

/* Adds the weights that are picked from those at `at`, and the terms of ramps that are partly up. */
MODEL_INLINE model_total model_sum_picks(model_total total, model_address at,
                                         const model_picks *picks) {
  model_total picked = 0;
#if MODEL_USES_RAMPS && defined(MODEL_TUNED_PICKS)
  total = model_pick_terms(total, &picked, at, picks->each, picks->count);
#else
  const model_pick *pick = picks->each, *end = pick + picks->count;
  do {
    model_level below = model_weight(at + pick->offset);
    picked += below;
#if MODEL_USES_RAMPS
    if (pick->rise > 0)
      total += model_ramp_term(below, model_weight(at + pick->offset + sizeof below), pick->rise);
#endif
  } while (++pick != end);
#endif
  return total + picked * MODEL_ONE_HOT_WEIGHT;
}

/* One layer. `out` takes a level for each neuron, or its sum if this is the last layer. */
MODEL_APART model_address model_layer(model_address at, model_address shape, model_level *inputs,
                                      void *out, uint8_t last, model_picks *picks) {
  size_t dense = model_take_u16(&shape), left = model_take_u16(&shape);
  uint8_t activation = model_take_byte(&shape), sum_shift = model_take_byte(&shape);
  model_total correction = model_weight_offset(inputs, dense);
#if MODEL_USES_RAMPS && MODEL_BITS != 32
  if (picks) correction += picks->rises << 7; /* as in model_weight_offset */
#endif
  for (; left; left--) {
    model_total total = model_start(&at) - correction;
    model_sum sum;
    MODEL_YIELD();
    total = model_dot(total, &at, inputs, dense);
    if (MODEL_USES_PICKS && picks) {
      total = model_sum_picks(total, at, picks);
      at += (picks->choices + 1) * sizeof *inputs;
    }
    sum = model_finish(total, &at);
    if (last || !(MODEL_USES_HIDDEN_SIGMOID || MODEL_USES_HIDDEN_CLIP)) {
      *(model_sum *)out = sum;
      out = (model_sum *)out + 1;
    } else {
      int sigmoid = MODEL_CHOOSES(MODEL_USES_HIDDEN_SIGMOID, MODEL_USES_HIDDEN_CLIP,
                                  activation == MODEL_SIGMOID);
      *(model_level *)out = sigmoid ? model_sigmoid(sum, sum_shift) : model_clip(activation, sum);
      out = (model_level *)out + 1;
    }
  }
  return at;
}

static inline const model_sum *model_largest(const model_sum *sums, size_t count) {
  const model_sum *best = sums;
  for (; count; count--, sums++)
    if (*sums > *best) best = sums;
  return best;
}

static inline void model_activate_outputs(model_address shape, size_t count, model_sum *sums,
                                          float *outputs) {
  uint8_t activation = model_byte(shape + MODEL_AT_ACTIVATION);
  uint8_t sum_shift = model_byte(shape + MODEL_AT_SUM_SHIFT);
  if (MODEL_CHOOSES(MODEL_USES_SOFTMAX, MODEL_USES_LINEAR, activation == MODEL_SOFTMAX)) {
    model_softmax(sums, count, *model_largest(sums, count), sum_shift, outputs);
    return;
  }
  for (; count; count--, sums++) {
    if (MODEL_CHOOSES(MODEL_USES_SIGMOID, MODEL_USES_LINEAR, activation == MODEL_SIGMOID)) {
      *outputs++ = model_score(model_sigmoid(*sums, sum_shift));
    } else {
      if (activation == MODEL_RELU && *sums < 0) *sums = 0;
      *outputs++ = (float)*sums;
    }
  }
}

/* Puts the outputs in their targets' units. */
static inline void model_restore_units(model_address at, float *outputs, size_t count) {
  for (; count; count--, outputs++) {
    uint8_t is_log = model_take_byte(&at);
    float scaled = model_times(*outputs, model_take_f32(&at));
    float value = scaled + model_take_f32(&at), shift = model_take_f32(&at);
    *outputs = MODEL_USES_EXP && is_log ? model_exp(value) - shift : value;
  }
}

#if MODEL_WINDOW_BYTES /* RAM is short, so its buffers and the check's take turns on the stack */
MODEL_APART
#else
static inline
#endif
void model_run(model_address blob, const model_input *inputs, model_sum *sums, float *outputs) {
  /* The layers take turns to read one of these and write the other. */
#if MODEL_WINDOW_BYTES && MODEL_IN_PLACE /* each level takes the place of its feature */
  model_level *even = (model_level *)inputs;
#else
  model_level even[MODEL_MAX_EVEN];
#endif
  model_level odd[MODEL_MAX_ODD], *filled = even, *spare = odd;
  model_picks store, *picks = MODEL_USES_PICKS ? &store : NULL;
  model_address at, shape = blob + MODEL_AT_SHAPES;
  size_t count;
  uint8_t left;
  store.count = store.choices = 0;
#if MODEL_USES_RAMPS
  store.rises = 0;
#endif
  at = model_encode(blob, inputs, filled, picks);
  if (!store.count) picks = NULL;
  for (left = model_byte(blob + MODEL_AT_LAYERS); left > 1; left--, shape += MODEL_SHAPE_BYTES) {
    model_level *spent = filled;
    at = model_layer(at, shape, filled, spare, 0, picks);
    filled = spare;
    spare = spent;
    picks = NULL;
  }
  at = model_layer(at, shape, filled, sums, 1, picks);
  count = model_u16(shape + MODEL_AT_NEURONS);
  model_activate_outputs(shape, count, sums, outputs);
  if (MODEL_USES_UNITS && model_byte(blob + MODEL_AT_UNITS))
    model_restore_units(at, outputs, count);
}

/* Fills `outputs`, and returns the first target's label or MODEL_UNKNOWN. */
static inline int model_decide(model_address blob, model_address bounds, const model_input *inputs,
                               float *outputs) {
  model_sum sums[MODEL_MAX_OUTPUTS];
  uint16_t labels = model_u16(blob + MODEL_AT_LABELS);
  int familiar;
  if (model_is_detector(blob)) {
    *outputs = model_novelty_of(blob, bounds, inputs);
    return *outputs > 1.0f ? MODEL_UNKNOWN : 0;
  }
  familiar = labels && model_is_familiar(blob, bounds, inputs);
  model_run(blob, inputs, sums, outputs);
  if (!familiar) return MODEL_UNKNOWN;
  if (MODEL_USES_SPREAD && model_byte(blob + MODEL_AT_SPREAD))
    return (int)(model_times(model_clamp(outputs[0], 0.0f, 1.0f), (float)(labels - 1)) + 0.5f);
  if (MODEL_USES_BOX_LABELS)
    return model_if_supported(blob, bounds, inputs, (int)(model_largest(sums, labels) - sums));
  /* The sums still tell labels apart where their scores have rounded to the same value. */
  return (int)(model_largest(sums, labels) - sums);
}

/* One byte of a label's UTF-8 text, and 0 from its end on. `text` starts with "unknown". */
static inline char model_text_at(model_address blob, model_address text, int label, size_t index) {
  if (label >= 0 && (unsigned)label < model_u16(blob + MODEL_AT_LABELS))
    for (; label >= 0; text++) label -= !model_byte(text);
  for (; index && model_byte(text); index--) text++;
  return (char)model_byte(text);
}
