#include <Arduino.h>

#include "sketch.ino"

int main() {
  timer(WIDTH) = 3, timer(PRESCALER) = 4, timer(START) = 1;  // 32 bits at 1 MHz
  // QEMU sees that the port has begun to listen only when something wakes it: here, the SysTick.
  volatile uint32_t *systick = (volatile uint32_t *)0xE000E010;
  systick[1] = 160000, systick[0] = 5;
  setup();
  for (;;) loop();
}
