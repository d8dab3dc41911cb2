/* Each case on standard input is a size and a blob. It writes how many answers that model gives to
 * 64 samples, which is 0 for one that does not fit. */
#include <stdint.h>
#include <stdio.h>

static uint8_t eeprom[1 << 16];
static uint32_t stored;
static uint8_t pushed_byte(size_t address) { return address < stored ? eeprom[address] : 0; }

#include "model.h"

int main(void) {
  while (fread(&stored, sizeof stored, 1, stdin) && fread(eeprom, 1, stored, stdin)) {
    float inputs[PUSHED_CHANNELS] = {0}, outputs[PUSHED_MAX_OUTPUTS];
    pushed_stream stream;
    int answers = 0;
    memset(&stream, 0, sizeof stream);
    for (int sample = 0; sample < 64 && pushed_blob_fits(0); sample++) {
      inputs[sample % PUSHED_CHANNELS] = (float)(sample % 5);
      if (!pushed_add_sample(0, &stream, inputs)) continue;
      (void)pushed_blob_conclude(0, &stream, outputs);
      answers++;
    }
    putchar(answers);
  }
  return 0;
}
