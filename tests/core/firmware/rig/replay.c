/* Reads raw rows, and writes the outputs, the label, the familiarity and the novelty of each,
 * as they lie in memory. On an AVR it talks to stopwatch.c
 * through the general-purpose registers. */
#include "model.h"
#include "wire.h"

float inputs[MODEL_INPUTS], outputs[MODEL_OUTPUTS];

__attribute__((noinline)) void predict(void) {
#if defined(WITH_CHECK) && !defined(WITHOUT_MODEL)
  GPIOR2 = (uint8_t)model_familiar(inputs);
#endif
#if !defined(WITHOUT_NETWORK) && !defined(WITHOUT_MODEL)
  model_predict(inputs, outputs);
#endif
}

int main(void) {
  while (more()) {
    int32_t verdicts[2] = {0, 0};
    float novelty = 0;
    receive(inputs, sizeof inputs);
    mark();
    predict();
    mark();
#ifndef PREDICT_ONLY
    verdicts[0] = model_classify(inputs);
    verdicts[1] = model_familiar(inputs);
    novelty = model_novelty(inputs);
#endif
    send(outputs, sizeof outputs);
    send(verdicts, sizeof verdicts);
    send(&novelty, sizeof novelty);
  }
  return 0;
}
