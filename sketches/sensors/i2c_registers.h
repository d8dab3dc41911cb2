// The registers of a chip on the I2C bus.

#pragma once

#include <Wire.h>

static void i2c_begin(uint32_t hertz) {
  Wire.begin();
  Wire.setClock(hertz);
#if defined(__AVR__) && !defined(ARDUINO_ARCH_MEGAAVR)
  Wire.setWireTimeout(25000, true);  // or a loose wire would hang the sketch
#endif
}

static void i2c_set(uint8_t chip, uint8_t target, uint8_t value) {
  Wire.beginTransmission(chip);
  Wire.write(target);
  Wire.write(value);
  Wire.endTransmission();
}

// Fetches registers, which Wire.read() then gives one by one. False if the chip does not answer.
static bool i2c_fetch(uint8_t chip, uint8_t first, uint8_t count) {
  Wire.beginTransmission(chip);
  Wire.write(first);
  return Wire.endTransmission() == 0 && Wire.requestFrom(chip, count) == count;
}
