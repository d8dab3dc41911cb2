/* ---- Windows: when they start and end. They hold running sums, and no samples. ---- */

enum {
  /* Each axis of a sensor goes with the next, and the third with the first, where there is RAM. */
  MODEL_PAIRS = MODEL_CHANNELS > 9 ? 0 : MODEL_CHANNELS / 3 * 3 + (MODEL_CHANNELS % 3 == 2),
  MODEL_PAIR_ROOM = MODEL_PAIRS + (MODEL_PAIRS < 1) /* an array cannot be empty */
};

/* Where each field of the window's record starts. A record for each channel ends it. */
enum {
  MODEL_AT_CHANNELS = 0,
  MODEL_AT_GESTURES = 1,
  MODEL_AT_EIGHTH = 2,
  MODEL_AT_RECIPROCAL = 4,
  MODEL_AT_THRESHOLD = 8,
  MODEL_AT_RELEASE = 10,
  MODEL_AT_CALM = 12,
  MODEL_AT_FIRST_CHANNEL = 17
};
enum { MODEL_AT_TRIGGERS = 5, MODEL_AT_KEPT = 6, MODEL_CHANNEL_BYTES = 10 };

/* The bits of a channel's kept features: its bands, and those of the pair that it starts. */
enum { MODEL_FIRST_BAND_BIT = 3, MODEL_AT_PAIR_KEPT = MODEL_AT_KEPT + 3 };
enum { MODEL_KEEPS_CORRELATION = 1, MODEL_KEEPS_TURN = 2 };

enum { MODEL_ARMED, MODEL_COLLECTING, MODEL_SETTLING };

/* All that is remembered of the samples so far. With every byte 0, there have been none. */
typedef struct {
  uint8_t has_begun, clock;  /* the clock turns the rings */
  uint8_t eighth, is_full;   /* which eighth is under way; whether eight have gone before */
  uint16_t samples;          /* in that eighth so far */
  uint8_t phase, calm;       /* of the trigger; how many samples on end have been calm */
  uint16_t unwatched;        /* samples to come whose activity cannot matter */
  uint16_t movements[4];     /* a ring */
  model_channel channels[MODEL_CHANNELS];
  model_pair_sums pairs[MODEL_PAIR_ROOM];
  int16_t eighths[MODEL_CHANNELS][8]; /* rings of their means */
#if !MODEL_GESTURES /* A window shares its first half with the one before it. */
  int16_t earlier_least[MODEL_CHANNELS], earlier_most[MODEL_CHANNELS];
  model_energy earlier[MODEL_EARLIER_SUMS]; /* of the kept features alone, in their order */
#endif
} model_stream;

MODEL_INLINE model_address model_window(model_address blob) {
  return model_columns(blob) - MODEL_WINDOW_BYTES;
}

/* round(reading * 2^n) - offset, by shifts alone. A missing reading repeats the `last` level. */
MODEL_INLINE int16_t model_sample_level(model_address at, float reading, int16_t last) {
  uint32_t bits = model_bits(reading), size = (bits & 0x7FFFFFUL) | 0x800000UL;
  uint8_t exponent = (uint8_t)((uint16_t)((uint16_t)(bits >> 16) << 1) >> 8);
  uint8_t whole = model_take_byte(&at), shift = (uint8_t)(whole - exponent);
  if (exponent == 0xFF && size != 0x800000UL) return last;
  if (exponent == 0xFF || exponent > whole) {
    size = 0x1000000UL;
  } else if (shift > 24) {
    size = 0;
  } else if (shift > 8) { /* as most are, and 16 bits are quicker to shift */
    uint16_t doubled = (uint16_t)(size >> 8);
    shift = (uint8_t)(shift - 9);
    if (shift & 8) doubled >>= 8;
    if (shift & 4) doubled >>= 4;
    if (shift & 2) doubled >>= 2;
    if (shift & 1) doubled >>= 1;
    size = (uint16_t)(doubled - (doubled >> 1));
  } else if (shift) {
    size = ((size >> (shift - 1)) + 1) >> 1;
  }
  size = (bits & 0x80000000UL ? 0 - size : size) - model_take_u32(&at) + MODEL_MOST_LEVEL;
  if (size & 0x80000000UL) return -MODEL_MOST_LEVEL;
  return size > 2 * MODEL_MOST_LEVEL ? (int16_t)MODEL_MOST_LEVEL
                                     : (int16_t)((int16_t)size - MODEL_MOST_LEVEL);
}

/* Starts a gesture once the activity passes the threshold, but not before the last has settled. */
MODEL_INLINE void model_trigger(model_address window, model_stream *stream, uint16_t movement) {
  uint16_t *ring = stream->movements, activity;
  if (stream->phase == MODEL_SETTLING && stream->calm >= model_byte(window + MODEL_AT_CALM))
    stream->phase = MODEL_ARMED;
  ring[stream->clock & 3] = movement;
  activity = (uint16_t)(ring[0] + ring[1] + ring[2] + ring[3]);
  if (activity >= model_u16(window + MODEL_AT_RELEASE)) stream->calm = 0;
  else if (stream->calm < 255) stream->calm++;
  if (stream->phase == MODEL_ARMED && activity > model_u16(window + MODEL_AT_THRESHOLD)) {
    /* Only the end of the window counts towards settling. */
    uint16_t length = (uint16_t)(8u * model_u16(window + MODEL_AT_EIGHTH));
    uint16_t watched = (uint16_t)(model_byte(window + MODEL_AT_CALM) + 4);
    stream->unwatched = (uint16_t)(length > watched ? length - watched : 0);
    stream->phase = MODEL_COLLECTING;
  }
}

#if !MODEL_GESTURES
static inline void model_keep_half(model_address window, model_stream *stream) {
  model_address record = window + MODEL_AT_FIRST_CHANNEL;
  model_energy *next = stream->earlier;
  uint8_t at, band;
  for (at = 0; at < MODEL_CHANNELS; at++, record += MODEL_CHANNEL_BYTES) {
    const model_channel_sums *sums = &stream->channels[at].sums;
    uint8_t kept = (uint8_t)(model_u16(record + MODEL_AT_KEPT) >> MODEL_FIRST_BAND_BIT);
    stream->earlier_least[at] = sums->least;
    stream->earlier_most[at] = sums->most;
    for (band = 0; band < MODEL_BANDS; band++, kept = (uint8_t)(kept >> 1))
      if (kept & 1) *next++ = sums->bands[band];
  }
  record = window + MODEL_AT_FIRST_CHANNEL;
  for (at = 0; at != MODEL_PAIRS; at++, record += MODEL_CHANNEL_BYTES) {
    const model_pair_sums *sums = stream->pairs + at;
    uint8_t kept = model_byte(record + MODEL_AT_PAIR_KEPT);
    if (kept & MODEL_KEEPS_CORRELATION) *next++ = sums->together, *next++ = sums->apart;
    if (kept & MODEL_KEEPS_TURN) *next++ = sums->forwards, *next++ = sums->backwards;
  }
}
#else
#define model_keep_half(window, stream) (void)(window)
#endif

MODEL_APART void model_start_sums(model_address window, model_stream *stream,
                                  const int16_t *levels) {
  uint8_t at;
  model_keep_half(window, stream);
  for (at = 0; at < MODEL_CHANNELS; at++) {
    model_channel_sums *sums = &stream->channels[at].sums;
    memset(sums->bands, 0, sizeof sums->bands);
    sums->least = sums->most = levels[at];
  }
  memset(stream->pairs, 0, sizeof stream->pairs);
}

/* Takes each channel's mean, without dividing. Tells whether that ends a window. */
MODEL_APART uint8_t model_end_eighth(model_address window, model_stream *stream) {
  uint32_t reciprocal = model_u32(window + MODEL_AT_RECIPROCAL); /* 2^18 over the samples */
  uint32_t raised = (uint32_t)stream->samples * MODEL_MOST_LEVEL;
  uint8_t at;
  for (at = 0; at < MODEL_CHANNELS; at++) {
    model_energy *sum = &stream->channels[at].sum;
    uint32_t product = (model_value_of(sum) - raised) * reciprocal;
    stream->eighths[at][stream->eighth] = (int16_t)((int16_t)(product >> 16) >> 2);
    memset(sum, 0, sizeof *sum);
  }
  stream->samples = 0;
  stream->eighth = (stream->eighth + 1) & 7;
  if (!stream->eighth) {
    stream->is_full = 1;
    stream->phase = MODEL_SETTLING;
  }
  return MODEL_GESTURES ? !stream->eighth : stream->is_full && !(stream->eighth & 3);
}

/* Takes one sample, and tells whether it ends a window. */
MODEL_APART uint8_t model_add_sample(model_address blob, model_stream *stream,
                                     const float *inputs) {
  model_address window = model_window(blob), record = window + MODEL_AT_FIRST_CHANNEL;
  model_channel *channel = stream->channels;
  model_motion motions[MODEL_CHANNELS];
  int16_t levels[MODEL_CHANNELS];
  uint16_t movement = 0;
  uint8_t at, clock = ++stream->clock, watches = MODEL_GESTURES && !stream->unwatched;
  for (at = 0; at < MODEL_CHANNELS; at++, channel++, record += MODEL_CHANNEL_BYTES) {
    int16_t level = levels[at] = model_sample_level(record, *inputs++, channel->levels[0]);
    if (!stream->has_begun) model_fill_history(channel, level);
    if (watches && model_byte(record + MODEL_AT_TRIGGERS))
      movement = (uint16_t)(movement + model_movement(channel, clock, level));
  }
  stream->has_begun = 1;
  if (watches) model_trigger(window, stream, movement);
  else if (MODEL_GESTURES) stream->unwatched--;
  if (MODEL_GESTURES && stream->phase != MODEL_COLLECTING) {
    for (at = 0; at < MODEL_CHANNELS; at++)
      model_step(stream->channels + at, clock, levels[at], 0, NULL);
    return 0;
  }
  if (!stream->samples && !(stream->eighth & (MODEL_GESTURES ? 7 : 3)))
    model_start_sums(window, stream, levels);
  for (at = 0; at < MODEL_CHANNELS; at++)
    model_collect(stream->channels + at, clock, levels[at], motions + at);
  for (at = 0; at + 3 <= MODEL_PAIRS; at = (uint8_t)(at + 3)) {
    model_collect_pair(stream->pairs + at, motions + at, motions + at + 1);
    model_collect_pair(stream->pairs + at + 1, motions + at + 1, motions + at + 2);
    model_collect_pair(stream->pairs + at + 2, motions + at + 2, motions + at);
  }
  if (MODEL_PAIRS % 3) model_collect_pair(stream->pairs + at, motions + at, motions + at + 1);
  return ++stream->samples == model_u16(window + MODEL_AT_EIGHTH) &&
         model_end_eighth(window, stream);
}
