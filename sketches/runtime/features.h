/* ---- The features of the window that has just ended: the raw row that the network reads. ---- */

enum { MODEL_LOG_FLOOR = 8 }; /* so that a level or two of noise moves a logarithm little */

/* Writes those features that the model keeps. `kept` has a bit for each of the next few. */
typedef struct {
  model_input *next, *end;
  uint32_t kept;
  const model_energy *earlier; /* the next sum of the first half, for continuous motion */
  uint16_t floor_of_sums;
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

/* Of a sum over the whole window. Only those of kept features have a first half. */
MODEL_APART int16_t model_log_of_sum(model_feature_writer *writer, const model_energy *sum) {
  uint32_t first_half = 0;
  if (!(writer->kept & 1)) return 0;
  if (!MODEL_GESTURES) first_half = model_value_of(writer->earlier++);
  return model_log2(first_half + model_value_of(sum) + writer->floor_of_sums);
}

static inline void model_write_ratio(model_feature_writer *writer, const model_energy *above,
                                     const model_energy *below) {
  int16_t first = model_log_of_sum(writer, above);
  model_write(writer, first - model_log_of_sum(writer, below));
}

static inline void model_write_channel(model_feature_writer *writer, const model_stream *stream,
                                       uint8_t position) {
  const model_channel_sums *sums = &stream->channels[position].sums;
  const int16_t *eighths = stream->eighths[position];
  int16_t least = sums->least, most = sums->most, mean;
  uint32_t drift = MODEL_LOG_FLOOR, sway = MODEL_LOG_FLOOR;
  int32_t total = 0;
  uint8_t at;
#if !MODEL_GESTURES
  if (stream->earlier_least[position] < least) least = stream->earlier_least[position];
  if (stream->earlier_most[position] > most) most = stream->earlier_most[position];
#endif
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
    model_write(writer, model_log_of_sum(writer, sums->bands + at));
  model_write(writer, model_log2(drift));
  model_write(writer, model_log2(sway));
  for (at = 0; MODEL_GESTURES && at < 8; at++) model_write(writer, eighths[at] - mean);
}

MODEL_APART void model_features_of(model_address blob, const model_stream *stream,
                                   model_input *features) {
  model_address window = model_window(blob), records = window + MODEL_AT_FIRST_CHANNEL;
  model_feature_writer writer;
  uint8_t at;
  writer.next = features;
  writer.end = features + model_u16(blob + MODEL_AT_INPUTS);
  writer.floor_of_sums = (uint16_t)(16u * model_u16(window + MODEL_AT_EIGHTH));
#if !MODEL_GESTURES
  writer.earlier = stream->earlier;
#endif
  for (at = 0; at < MODEL_CHANNELS; at++) {
    writer.kept = model_u32(records + at * MODEL_CHANNEL_BYTES + MODEL_AT_KEPT);
    model_write_channel(&writer, stream, at);
    MODEL_YIELD();
  }
  for (at = 0; at != MODEL_PAIRS; at++) {
    const model_pair_sums *sums = stream->pairs + at;
    writer.kept = model_byte(records + at * MODEL_CHANNEL_BYTES + MODEL_AT_PAIR_KEPT);
    model_write_ratio(&writer, &sums->together, &sums->apart);
    model_write_ratio(&writer, &sums->forwards, &sums->backwards);
  }
}

/* Fills `outputs`, and returns the label, 0 for a number, or MODEL_UNKNOWN. */
MODEL_APART int model_decide_window(model_address blob, model_address bounds,
                                    const model_stream *stream, float *outputs) {
  model_input features[MODEL_IN_PLACE && MODEL_MAX_EVEN > MODEL_FEATURES ? MODEL_MAX_EVEN
                                                                         : MODEL_FEATURES];
  int is_number, label;
  model_features_of(blob, stream, features);
  is_number = !model_u16(blob + MODEL_AT_LABELS) && model_is_familiar(blob, bounds, features);
  label = model_decide(blob, bounds, features, outputs);
  return is_number ? 0 : label;
}
