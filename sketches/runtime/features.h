/* ---- The features of the window that has just ended: the raw row that the network reads. ---- */

enum { MODEL_LOG_FLOOR = 8 }; /* so that a level or two of noise moves a logarithm little */

/* Writes those features that the model keeps. `kept` has a bit for each of the next few. */
typedef struct {
  model_input *next, *end;
  uint32_t kept;
} model_feature_writer;

/* 256 times the position of the top bit, plus the next 8 bits. */
MODEL_APART int16_t model_log2(uint32_t value) {
  uint8_t top = 31;
  for (; top > 7 && !(value >> 24); value <<= 8) top = (uint8_t)(top - 8);
  for (; top && !(value >> 31); value <<= 1) top--;
  return (int16_t)(top << 8 | (uint8_t)((uint16_t)((uint16_t)(value >> 16) << 1) >> 8));
}

MODEL_APART void model_write(model_feature_writer *writer, int value) {
  if (writer->kept & 1 && writer->next != writer->end) *writer->next++ = (model_input)value;
  writer->kept >>= 1;
}

/* A gesture has one set of sums, and continuous motion one for each half of the window. */
#if MODEL_GESTURES
#define MODEL_EARLIER(stream, sums, latest) (latest)
#else
#define MODEL_EARLIER(stream, sums, latest) ((stream)->sums)
#endif

MODEL_APART int16_t model_log_of_sum(const model_energy *first, const model_energy *last,
                                     uint16_t floor_of_sums) {
  return model_log2((MODEL_GESTURES ? 0 : model_value_of(first)) + model_value_of(last) + floor_of_sums);
}

static inline void model_write_channel(model_feature_writer *writer, const model_stream *stream,
                                       uint8_t position, uint16_t floor_of_sums) {
  const model_channel_sums *last = &stream->channels[position].sums;
  const model_channel_sums *first = MODEL_EARLIER(stream, earlier_channels + position, last);
  const int16_t *eighths = stream->eighths[position];
  int16_t least = first->least < last->least ? first->least : last->least;
  int16_t most = first->most > last->most ? first->most : last->most, mean;
  uint32_t drift = MODEL_LOG_FLOOR, sway = MODEL_LOG_FLOOR;
  int32_t total = 0;
  uint8_t at;
  for (at = 0; at < 8; at++) {
    total += eighths[at];
    /* The ring's oldest eighth does not follow its newest. */
    if (at != stream->eighth) drift += model_size((int16_t)(eighths[at] - eighths[(at + 7) & 7]));
  }
  mean = (int16_t)(total >> 3);
  mean = mean < least ? least : mean > most ? most : mean;
  for (at = 0; at < 8; at++) sway += model_size((int16_t)(eighths[at] - mean));

  model_write(writer, mean);
  model_write(writer, model_log2((uint16_t)(most - mean + MODEL_LOG_FLOOR)));
  model_write(writer, model_log2((uint16_t)(mean - least + MODEL_LOG_FLOOR)));
  for (at = 0; at < MODEL_BANDS; at++)
    model_write(writer, model_log_of_sum(first->bands + at, last->bands + at, floor_of_sums));
  model_write(writer, model_log2(drift));
  model_write(writer, model_log2(sway));
  for (at = 0; MODEL_GESTURES && at < 8; at++) model_write(writer, eighths[at] - mean);
}

static inline void model_write_pair(model_feature_writer *writer, const model_stream *stream,
                                    uint8_t position, uint16_t floor_of_sums) {
  const model_pair_sums *last = stream->pairs + position;
  const model_pair_sums *first = MODEL_EARLIER(stream, earlier_pairs + position, last);
  model_write(writer, model_log_of_sum(&first->together, &last->together, floor_of_sums) -
                          model_log_of_sum(&first->apart, &last->apart, floor_of_sums));
  model_write(writer, model_log_of_sum(&first->forwards, &last->forwards, floor_of_sums) -
                          model_log_of_sum(&first->backwards, &last->backwards, floor_of_sums));
}

MODEL_APART void model_features_of(model_address blob, const model_stream *stream,
                                   model_input *features) {
  model_address window = model_window(blob), kept = window + MODEL_AT_FIRST_CHANNEL + MODEL_AT_KEPT;
  uint16_t floor_of_sums = (uint16_t)(16u * model_u16(window + MODEL_AT_EIGHTH));
  model_feature_writer writer;
  uint8_t at;
  writer.next = features;
  writer.end = features + model_u16(blob + MODEL_AT_INPUTS);
  for (at = 0; at < MODEL_CHANNELS; at++) {
    writer.kept = model_u32(kept + at * MODEL_CHANNEL_BYTES);
    model_write_channel(&writer, stream, at, floor_of_sums);
    MODEL_YIELD();
  }
  for (at = 0; at != MODEL_PAIRS; at++) {
    writer.kept = model_byte(kept + at * MODEL_CHANNEL_BYTES + 3);
    model_write_pair(&writer, stream, at, floor_of_sums);
  }
}

/* Fills `outputs`, and returns the label, 0 for a number, or MODEL_UNKNOWN. */
MODEL_APART int model_decide_window(model_address blob, model_address bounds,
                                    const model_stream *stream, float *outputs) {
  model_input features[MODEL_FEATURES];
  int label;
  model_features_of(blob, stream, features);
  label = model_decide(blob, bounds, features, outputs);
  return !model_u16(blob + MODEL_AT_LABELS) && model_is_familiar(blob, bounds, features) ? 0 : label;
}
