/* Usage: pushed ROWS < cases. Each case is a size, a blob and that many raw rows. It answers 0 for
 * a blob that does not fit, else 1 and then what replay.c gives for each row. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t eeprom[1 << 16];
static uint32_t stored;
static uint8_t pushed_byte(size_t address) { return address < stored ? eeprom[address] : 0; }

#include "model.h"

int main(int argc, char **argv) {
  float inputs[PUSHED_MAX_INPUTS], outputs[PUSHED_MAX_OUTPUTS];
  while (argc == 2 && fread(&stored, sizeof stored, 1, stdin) && fread(eeprom, 1, stored, stdin)) {
    int fits = pushed_blob_fits(0);
    putchar(fits);
    for (int row = atoi(argv[1]); row && fread(inputs, sizeof inputs, 1, stdin); row--) {
      if (!fits) continue;
      int32_t verdicts[2] = {pushed_blob_answer(0, inputs, outputs), pushed_blob_familiar(0, inputs)};
      fwrite(outputs, sizeof *outputs, pushed_blob_outputs(0), stdout);
      fwrite(verdicts, sizeof verdicts, 1, stdout);
      float novelty = pushed_novelty_of(0, pushed_blob_part(0, PUSHED_AT_BOUNDS_OFFSET), inputs);
      fwrite(&novelty, sizeof novelty, 1, stdout);
      (void)pushed_blob_label_char(0, verdicts[0], 3);
    }
  }
  return 0;
}
