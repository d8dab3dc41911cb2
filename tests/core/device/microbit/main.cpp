#include <Arduino.h>

#include "sketch.ino"

int main() {
  timer(WIDTH) = 3, timer(PRESCALER) = 4, timer(START) = 1;  // 32 bits at 1 MHz
  setup();
  for (;;) loop();
}
