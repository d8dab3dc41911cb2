/* ---- What a sample adds to a channel's sums, and to those of a pair of channels. ---- */

enum {
  MODEL_MOST_LEVEL = 8191, /* so that a difference of differences fits 16 bits */
  MODEL_BANDS = 7
};

/* A sum in two parts. The high one seldom changes, which spares an 8-bit processor much work. */
typedef struct {
  uint16_t low;
#if MODEL_MAX_WINDOW <= 512
  uint8_t high;
#else
  uint16_t high;
#endif
} model_energy;

typedef struct {
  int16_t least, most;
  model_energy bands[MODEL_BANDS];
} model_channel_sums;

typedef struct {
  model_energy together, apart, forwards, backwards;
} model_pair_sums;

/* All that a sample changes lies together, within the reach of one of an AVR's pointers. */
typedef struct {
  int16_t levels[3]; /* the latest first */
  model_energy sum;  /* of the levels in the eighth under way, each raised to be positive */
  model_channel_sums sums;
  int16_t of_2[2], of_4[4], of_8[8]; /* rings of the moving means of so many levels */
} model_channel;

/* What a pair needs of each of its channels. */
typedef struct {
  int16_t quick, slow, step;
} model_motion;

/* A gesture's strokes are slow, and those of vibration are fast. */
#define MODEL_STROKE(motion) (MODEL_GESTURES ? (motion).slow : (motion).step)

MODEL_INLINE uint16_t model_size(int16_t value) { return (uint16_t)(value < 0 ? -value : value); }

MODEL_INLINE int16_t model_halfway(int16_t a, int16_t b) { return (int16_t)((a + b) >> 1); }

/* As if the first sample had always been there. */
static inline void model_fill_history(model_channel *channel, int16_t level) {
  uint8_t at;
  for (at = 0; at < 8; at++)
    channel->levels[at < 3 ? at : 0] = channel->of_2[at & 1] = channel->of_4[at & 3] =
        channel->of_8[at] = level;
}

/* How far a level lies from the mean of the last 16, over 16. */
MODEL_INLINE uint16_t model_movement(const model_channel *channel, uint8_t clock, int16_t level) {
  int16_t mean = model_halfway(level, channel->levels[0]);
  mean = model_halfway(mean, channel->of_2[clock & 1]);
  mean = model_halfway(mean, channel->of_4[clock & 3]);
  mean = model_halfway(mean, channel->of_8[clock & 7]);
  return model_size((int16_t)(level - mean)) >> 4;
}

/* Puts a new value in a ring, and gives the one that it replaces. */
MODEL_INLINE int16_t model_swap(int16_t *place, int16_t value) {
  int16_t old = *place;
  *place = value;
  return old;
}

MODEL_INLINE uint32_t model_value_of(const model_energy *sum) {
  return (uint32_t)sum->high << 16 | sum->low;
}

MODEL_INLINE void model_raise(model_energy *sum, uint16_t size) {
  uint16_t low = (uint16_t)(sum->low + size);
  sum->low = low;
  if (low < size) sum->high++;
}

MODEL_INLINE void model_gather(uint8_t collects, model_energy *sum, int difference) {
  if (collects) model_raise(sum, model_size((int16_t)difference));
}

/* Moves a channel's history on. If it `collects`, it adds to the sums and fills in `motion`. */
MODEL_INLINE void model_step(model_channel *channel, uint8_t clock, int16_t level, uint8_t collects,
                             model_motion *motion) {
  model_energy *bands = channel->sums.bands;
  int16_t before = channel->levels[0], earlier = channel->levels[1], mean, old;
  if (collects) {
    model_raise(&channel->sum, (uint16_t)(level + MODEL_MOST_LEVEL));
    if (level < channel->sums.least) channel->sums.least = level;
    if (level > channel->sums.most) channel->sums.most = level;
    if (!MODEL_GESTURES) motion->step = (int16_t)(level - before);
  }
  model_gather(collects, bands + 3, level - model_swap(channel->levels + 2, earlier));
  model_gather(collects, bands + 2, level - earlier);
  model_gather(collects, bands + 1, level - before);
  model_gather(collects, bands + 0, level - before - (before - earlier));
  channel->levels[1] = before;
  channel->levels[0] = level;
  mean = model_halfway(level, before);
  old = model_swap(channel->of_2 + (clock & 1), mean);
  model_gather(collects, bands + 4, mean - old);
  mean = model_halfway(mean, old);
  old = model_swap(channel->of_4 + (clock & 3), mean);
  if (collects) motion->quick = (int16_t)(mean - old);
  model_gather(collects, bands + 5, mean - old);
  mean = model_halfway(mean, old);
  old = model_swap(channel->of_8 + (clock & 7), mean);
  if (collects) motion->slow = (int16_t)(mean - old);
  model_gather(collects, bands + 6, mean - old);
}

MODEL_APART void model_collect(model_channel *channel, uint8_t clock, int16_t level,
                               model_motion *motion) {
  model_step(channel, clock, level, 1, motion);
}

MODEL_INLINE int16_t model_signed_by(int16_t sign, int16_t value) {
  return (int16_t)(sign < 0 ? -value : sign ? value : 0);
}

MODEL_APART void model_collect_pair(model_pair_sums *sums, const model_motion *a,
                                    const model_motion *b) {
  model_motion first = *a, second = *b;
  int16_t turn = (int16_t)(model_signed_by(first.slow, second.quick) -
                           model_signed_by(second.slow, first.quick));
  model_gather(1, &sums->together, MODEL_STROKE(first) + MODEL_STROKE(second));
  model_gather(1, &sums->apart, MODEL_STROKE(first) - MODEL_STROKE(second));
  model_gather(1, turn < 0 ? &sums->backwards : &sums->forwards, turn);
}
