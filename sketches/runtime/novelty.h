/* ---- Whether a reading is like the training rows: within limits, and near some centre. ---- */

enum { MODEL_FARTHEST = 2047, MODEL_NO_COORDINATE = 4096, MODEL_AXIS_BYTES = 9 };

typedef struct {
  model_address centres; /* each is a radius, then a signed byte for each axis; the widest first */
  uint8_t count;         /* of centres */
  uint8_t labels;        /* where boxes have labels: a bit for each that the reading may be given */
  size_t axes;
  int16_t coordinates[MODEL_MAX_AXES];
} model_point;

/* A float's bits rise evenly between two powers of two, and as its logarithm across many. */
MODEL_INLINE int16_t model_coordinate(model_address at, float raw) {
  const uint32_t origin = 0x3FC00000UL; /* 1.5 */
  float scaled = model_times(raw, model_take_f32(&at));
  uint32_t bits = model_bits(scaled + model_take_f32(&at)), steps;
  uint8_t shift = model_take_byte(&at), below;
  if (bits & 0x80000000UL) bits = 0;
  below = bits < origin;
  steps = (below ? origin - bits : bits - origin) >> 8;
  shift = (uint8_t)(shift - 8) & 31;
  if (shift & 8) steps >>= 8;
  steps >>= shift & 23;
  if (steps > MODEL_FARTHEST) steps = MODEL_FARTHEST;
  return (int16_t)(below ? -(int16_t)steps : (int16_t)steps);
}

/* Fills in `point`, and tells whether the reading lies within one of the boxes of limits. */
static inline int model_place(model_address blob, model_address bounds, const model_input *inputs,
                              model_point *point) {
  model_address at = model_columns(blob);
  size_t boxes = MODEL_MAX_BOXES == 1 ? 1 : model_u16(blob + MODEL_AT_BOXES), box, left;
  uint8_t allowance = model_byte(blob + MODEL_AT_ALLOWANCE), outside[MODEL_MAX_BOXES] = {0};
  uint8_t scaling = model_is_detector(blob) ? 0 : MODEL_SCALING_BYTES;
  point->count = model_byte(blob + MODEL_AT_VERSION) > 1 ? model_take_byte(&bounds) : 0;
  point->axes = 0;
  for (left = model_u16(blob + MODEL_AT_INPUTS); left; left--) {
    uint8_t flags = model_take_byte(&at), missing = 1, unseen;
    float raw = *inputs++;
    if (MODEL_USES_LABELS && flags & MODEL_IS_LABEL) {
      uint16_t count = model_take_u16(&at);
      unseen = !model_label_code(raw, count, model_take_u16(&at));
      if (!(flags & MODEL_IS_ONE_HOT)) at += scaling;
    } else {
      missing = model_is_missing(&at, raw);
      unseen = missing && flags & MODEL_IS_COMPLETE;
      if (MODEL_USES_CODES && flags & MODEL_HAS_CODE_FLAGS && !model_is_nan(raw)) unseen = 0;
      at += scaling;
      if (MODEL_USES_LOG && flags & MODEL_IS_LOG) at += 4;
      if (MODEL_USES_RAMPS && flags & MODEL_HAS_RAMPS)
        at += 1 + (size_t)model_byte(at) * MODEL_WIDTH_BYTES;
    }
    for (box = 0; box < boxes; box++) {
      int is_out = unseen;
      if (flags & MODEL_IS_WATCHED) {
        if (!missing) is_out = raw < model_f32(bounds) || raw > model_f32(bounds + 4);
        bounds += 8;
      }
      if (is_out && outside[box] <= allowance) outside[box]++;
    }
    if (MODEL_USES_CENTRES && flags & MODEL_IS_WATCHED && point->count) {
      point->coordinates[point->axes++] =
          missing ? (int16_t)MODEL_NO_COORDINATE : model_coordinate(bounds, raw);
      bounds += MODEL_AXIS_BYTES;
      if (!(point->axes & 7)) MODEL_YIELD();
    }
  }
  point->centres = bounds;
  point->labels = 0;
  for (box = 0; MODEL_USES_BOX_LABELS && box < boxes; box++)
    if (!outside[box]) point->labels = (uint8_t)(point->labels | 1 << model_byte(bounds + box));
  for (box = 0; box < boxes; box++)
    if (outside[box] <= allowance) return 1;
  return 0;
}

/* The distance along one axis. A missing value adds none. */
MODEL_INLINE uint16_t model_gap(int16_t coordinate, uint8_t position) {
  int gap = coordinate - (int8_t)position;
  return (uint16_t)(coordinate == MODEL_NO_COORDINATE ? 0 : gap < 0 ? -gap : gap);
}

/* Most centres are ruled out by an axis or two, and the first that holds the point will do. */
MODEL_APART int model_is_near(const model_point *point) {
  const int16_t *end = point->coordinates + point->axes;
  model_address centre = point->centres;
  uint8_t left;
  for (left = point->count; left; left--, centre += point->axes + 1) {
    const int16_t *coordinate = point->coordinates;
    model_address at = centre;
    uint8_t radius = model_take_byte(&at);
    uint16_t room = (uint16_t)((unsigned)radius * radius);
    for (;;) {
      uint16_t gap, square;
      if (coordinate == end) return 1;
      gap = model_gap(*coordinate++, model_take_byte(&at));
      square = (uint16_t)((unsigned)(uint8_t)gap * (uint8_t)gap);
      if (gap >> 8 || square > room) break;
      room = (uint16_t)(room - square);
    }
  }
  return !point->count;
}

MODEL_APART int model_is_familiar(model_address blob, model_address bounds, const model_input *inputs) {
  model_point point;
  return model_place(blob, bounds, inputs, &point) && (!MODEL_USES_CENTRES || model_is_near(&point));
}

/* The label, if the reading lies in a box that has it. */
static inline int model_if_supported(model_address blob, model_address bounds,
                                     const model_input *inputs, int label) {
  model_point point;
  model_place(blob, bounds, inputs, &point);
  return point.labels >> label & 1 ? label : MODEL_UNKNOWN;
}

/* The square root, rounded up. */
static inline uint16_t model_root(uint32_t square) {
  uint16_t below = 0, bit;
  for (bit = square >> 16 ? 0x8000 : 0x80; bit; bit >>= 1)
    if ((uint32_t)(below | bit) * (below | bit) < square) below |= bit;
  return (uint16_t)(below + (square != 0));
}

/* The least distance to a centre, in its radii: up to 1 for a familiar reading. */
MODEL_APART float model_novelty_of(model_address blob, model_address bounds, const model_input *inputs) {
  model_point point;
  int within = model_place(blob, bounds, inputs, &point);
  const int16_t *end = point.coordinates + point.axes;
  model_address centre = point.centres;
  uint32_t nearest = 0xFFFFFFFFUL;
  float least = 0.0f;
  uint8_t left;
  for (left = MODEL_USES_CENTRES ? point.count : 0; left; left--, centre += point.axes + 1) {
    const int16_t *coordinate = point.coordinates;
    model_address at = centre;
    uint8_t radius = model_take_byte(&at);
    uint32_t square = 0;
    MODEL_YIELD();
    while (coordinate != end && square < nearest) {
      uint16_t gap = model_gap(*coordinate++, model_take_byte(&at));
      square += gap >> 8 ? (uint32_t)gap * gap : (unsigned)(uint8_t)gap * (uint8_t)gap;
    }
    if (square < nearest) { /* else it cannot win, since it is no wider than the nearest */
      float score = (float)model_root(square) / (float)radius;
      if (left == point.count || score < least) least = score;
      nearest = square;
    }
  }
  return within || least > 2.0f ? least : 2.0f;
}
