// The registers of a chip on the I2C bus.

#pragma once

#include <Wire.h>

// Without a timeout, a loose wire would hang the sketch. The first of these two is chosen where
// the core's Wire has that call.
template <class Bus>
static auto i2c_set_timeout(Bus &bus, int) -> decltype(bus.setWireTimeout(25000, true)) {
  return bus.setWireTimeout(25000, true);
}
template <class Bus>
static void i2c_set_timeout(Bus &, long) {}

static void i2c_begin(uint32_t hertz) {
  Wire.begin();
  Wire.setClock(hertz);
  i2c_set_timeout(Wire, 0);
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
  // With two ints, no core finds this call ambiguous.
  return Wire.endTransmission() == 0 && Wire.requestFrom((int)chip, (int)count) == count;
}
