// Reads an MPU-6050: acceleration along x, y and z in g, then turning about them in degrees a
// second. The register numbers are those of InvenSense's register map.

#pragma once

#include "i2c_registers.h"
#include "serial_link.h"

const uint8_t MPU_ADDRESS = 0x68;  // with its AD0 pin low or left open

const uint8_t MPU_SMPLRT_DIV = 0x19;
const uint8_t MPU_CONFIG = 0x1A;
const uint8_t MPU_GYRO_CONFIG = 0x1B;
const uint8_t MPU_ACCEL_CONFIG = 0x1C;
const uint8_t MPU_ACCEL_XOUT_H = 0x3B;  // three accelerations, the temperature, three turn rates
const uint8_t MPU_PWR_MGMT_1 = 0x6B;

const uint8_t MPU_AWAKE = 0x01;  // and on the gyroscope's clock, which is the steadier one

// The widest low-pass filter that ends below half our rate, so that faster shaking does not pass
// for slower. Settings 1 to 6 end at 188, 98, 44, 21, 10 and 5 Hz.
const uint8_t MPU_FILTER = SKETCH_RATE >= 376  ? 1
                           : SKETCH_RATE >= 196 ? 2
                           : SKETCH_RATE >= 88  ? 3
                           : SKETCH_RATE >= 42  ? 4
                           : SKETCH_RATE >= 20  ? 5
                                                : 6;

// False if it is not there, or has lost its power since it was started: it then comes up asleep.
// WHO_AM_I is not asked, since many modules carry a compatible chip that gives another number.
static bool mpu_is_awake() {
  return i2c_fetch(MPU_ADDRESS, MPU_PWR_MGMT_1, 1) && Wire.read() == MPU_AWAKE;
}

static bool mpu_start() {
  i2c_begin(400000);
  i2c_set(MPU_ADDRESS, MPU_PWR_MGMT_1, MPU_AWAKE);
  if (!mpu_is_awake()) return false;
  i2c_set(MPU_ADDRESS, MPU_SMPLRT_DIV, 0);  // it measures 1,000 times a second, and we take the latest
  i2c_set(MPU_ADDRESS, MPU_CONFIG, MPU_FILTER);
  i2c_set(MPU_ADDRESS, MPU_GYRO_CONFIG, 3 << 3);   // up to 2,000 degrees a second, at 16.4 counts each
  i2c_set(MPU_ADDRESS, MPU_ACCEL_CONFIG, 2 << 3);  // up to 8 g, at 4,096 counts each
  link_wait(100);                          // until the gyroscope and the filter have settled
  return true;
}

static int16_t mpu_next_count() {
  uint16_t high = Wire.read();
  uint16_t low = Wire.read();
  return high << 8 | low;
}

// Rounded, so that the printed line is short and the model gets just what a recording holds.
static float mpu_next_value(float steps_per_count, float steps_per_unit) {
  int16_t count = mpu_next_count();
  if (count == 32767 || count == -32768) link_notice(F("saturated: move it more gently"));
  return lround(count * steps_per_count) / steps_per_unit;
}

bool read_sensor(float *inputs) {
  static bool is_running = false;
  is_running = is_running ? mpu_is_awake() : mpu_start();
  is_running = is_running && i2c_fetch(MPU_ADDRESS, MPU_ACCEL_XOUT_H, 14);
  if (!is_running) {
    link_sensor_failed(F("sensor missing: check the MPU-6050's VCC, GND, SDA and SCL"));
    return false;
  }
  for (uint8_t at = 0; at < 3; at++) inputs[at] = mpu_next_value(1000 / 4096.0f, 1000);
  mpu_next_count();  // the temperature
  for (uint8_t at = 3; at < 6; at++) inputs[at] = mpu_next_value(10 / 16.4f, 10);
  return true;
}
