/* Feeds samples to a model of motion. For each answer it writes the sample's number, the label, the
 * outputs and, unless FEED_ONLY, the features. On an AVR it talks to stopwatch.c. */
#include "model.h"
#include "wire.h"

float inputs[MODEL_INPUTS], outputs[MODEL_OUTPUTS];
int32_t verdict[2];

__attribute__((noinline)) void feed(void) {
#if defined(FEED_ONLY) && !defined(WITHOUT_MODEL)
  verdict[1] = model_feed(inputs);
#elif !defined(WITHOUT_MODEL)
  verdict[1] = model_feed_scores(inputs, outputs);
#endif
}

int main(void) {
  for (; more(); verdict[0]++) {
    receive(inputs, sizeof inputs);
#ifndef FEED_ONLY
    if (model_bits(inputs[0]) == 0xFFFFFFFFUL) { /* between two recordings */
      model_reset();
      continue;
    }
#endif
    mark();
    feed();
    mark();
    if (verdict[1] == MODEL_WAITING) continue;
    send(verdict, sizeof verdict);
    send(outputs, sizeof outputs);
#ifndef FEED_ONLY
    {
      static int16_t features[MODEL_FEATURES];
      model_features(model_own_stream(), features);
      send(features, sizeof features);
    }
#endif
  }
  return 0;
}
