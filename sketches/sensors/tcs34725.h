// Reads a TCS34725 colour sensor: R, G and B, each as its share of all the light.

#pragma once

#include "i2c_registers.h"
#include "serial_link.h"

const uint8_t TCS = 0x29;                // its address on the bus
const uint8_t TCS_MILLISECONDS = 51;     // one measurement: 21 steps of 2.4 ms
const uint16_t TCS_TOO_DARK = 100;       // below this clear count, the colour is mostly noise
const uint8_t TCS_LED_PIN = SKETCH_SENSOR_PINS;

// Full scale is 21 steps of 1024 counts. The peaks of a flickering lamp are clipped from three
// quarters of that on, as ams's design note DN40 explains.
const uint16_t TCS_SATURATED = 21504 / 4 * 3;

// Register numbers, with the bits that mark a command and make the number step on by itself.
const uint8_t TCS_ENABLE = 0xA0 | 0x00;
const uint8_t TCS_ATIME = 0xA0 | 0x01;
const uint8_t TCS_CONTROL = 0xA0 | 0x0F;
const uint8_t TCS_ID = 0xA0 | 0x12;
const uint8_t TCS_STATUS = 0xA0 | 0x13;  // the counts follow it: clear, red, green and blue

// Starts measuring. False if no TCS34725 is there.
static bool tcs_start() {
  if (link_pin_is_spare(TCS_LED_PIN)) {
    pinMode(TCS_LED_PIN, OUTPUT);
    digitalWrite(TCS_LED_PIN, HIGH);  // first, or the first reading would be stale
  }
  i2c_begin(100000);
  if (!i2c_fetch(TCS, TCS_ID, 1)) return false;
  int part = Wire.read();
  if (part != 0x44 && part != 0x4D && part != 0x10) return false;

  i2c_set(TCS, TCS_ATIME, 0xEB);    // 50 ms
  i2c_set(TCS, TCS_CONTROL, 0x01);  // a gain of 4
  i2c_set(TCS, TCS_ENABLE, 0x01);   // power on
  delay(3);
  i2c_set(TCS, TCS_ENABLE, 0x03);   // and measure
  link_wait(TCS_MILLISECONDS + 3);  // until the first counts are in
  return true;
}

// False if the sensor is not there, or has lost its power since it was started.
static bool tcs_fetch_counts() {
  return i2c_fetch(TCS, TCS_STATUS, 9) && Wire.read() & 1;
}

static uint16_t tcs_next_count() {
  uint16_t low = Wire.read();
  uint16_t high = Wire.read();
  return high << 8 | low;
}

// From 0 to 255. It hardly changes with brightness.
static float tcs_share(uint32_t count, uint16_t clear) {
  if (clear == 0) return 0;
  uint32_t rounded = (count * 255 + clear / 2) / clear;
  return rounded < 255 ? rounded : 255;
}

bool read_sensor(float *inputs) {
  static bool is_running = false;
  is_running = (is_running || tcs_start()) && tcs_fetch_counts();
  if (!is_running) {
    link_sensor_failed(F("sensor missing: check the TCS34725's VIN, GND, SDA and SCL"));
    return false;
  }
  uint16_t clear = tcs_next_count();
  for (uint8_t at = 0; at < 3; at++) inputs[at] = tcs_share(tcs_next_count(), clear);
  if (clear < TCS_TOO_DARK) link_notice(F("too dark: move the sensor closer"));
  if (clear >= TCS_SATURATED) link_notice(F("saturated: move the sensor further away"));
  return true;
}
