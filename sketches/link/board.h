// What differs from one Arduino core to the next. The preprocessor decides it, so that this folder
// compiles for any board, whichever it was exported for.

#pragma once

#include <Arduino.h>

#include "settings.h"

// An Uno's kind of chip. A Nano Every's is an AVR too, but has other registers.
#ifndef LINK_CLASSIC_AVR
#if defined(__AVR__) && !defined(ARDUINO_ARCH_MEGAAVR) && !defined(__AVR_XMEGA__)
#define LINK_CLASSIC_AVR 1
#else
#define LINK_CLASSIC_AVR 0
#endif
#endif

#if defined(__AVR__) && LINK_CLASSIC_AVR
#define LINK_CAN_SLEEP
#endif

// The name by which the board introduces itself.
#if defined(ARDUINO_AVR_UNO)
#define LINK_BOARD "uno"
#elif defined(ARDUINO_AVR_NANO)
#define LINK_BOARD "nano"
#elif defined(ARDUINO_AVR_MEGA2560)
#define LINK_BOARD "mega"
#elif defined(ARDUINO_AVR_LEONARDO)
#define LINK_BOARD "leonardo"
#elif defined(ARDUINO_AVR_NANO_EVERY)
#define LINK_BOARD "nano-every"
#elif defined(ARDUINO_MINIMA) || defined(ARDUINO_UNOWIFIR4) || defined(ARDUINO_UNOR4_MINIMA) || \
  defined(ARDUINO_UNOR4_WIFI)
#define LINK_BOARD "uno-r4"
#elif defined(ARDUINO_ARDUINO_NANO33BLE)
#define LINK_BOARD "nano-33-ble"
#elif defined(ARDUINO_SAM_DUE)
#define LINK_BOARD "due"
#elif defined(ARDUINO_SAMD_ZERO) && USB_PID == 0x804D  // other makers' boards have that macro too
#define LINK_BOARD "zero"
#elif defined(ARDUINO_ESP32_DEV)
#define LINK_BOARD "esp32"
#elif defined(ARDUINO_ESP32S3_DEV)
#define LINK_BOARD "esp32-s3"
#elif defined(ARDUINO_RASPBERRY_PI_PICO)
#define LINK_BOARD "pico"
#else
#define LINK_BOARD SKETCH_BOARD
#endif

// A Due or a Zero has two ports, and no macro says which one the cable is in. The native one is
// used while a PC has it open.
#if defined(SERIAL_PORT_USBVIRTUAL) && (defined(ARDUINO_ARCH_SAM) || defined(ARDUINO_ARCH_SAMD))
#define LINK_HAS_TWO_PORTS
#define LINK_PORT(call) (SERIAL_PORT_USBVIRTUAL.dtr() ? SERIAL_PORT_USBVIRTUAL.call : Serial.call)
#else
#define LINK_PORT(call) Serial.call
#endif

// Gives the room for bytes to send that a port has once the wire has caught up.
inline int link_port_begin(uint32_t baud) {
  Serial.begin(baud);
#ifdef LINK_HAS_TWO_PORTS
  SERIAL_PORT_USBVIRTUAL.begin(baud);
  return 63;  // a native port never shows more
#else
  return Serial.availableForWrite();
#endif
}

// 0 while no PC is there; a higher number once one has opened a port. Asking a native port with
// `if (Serial)` takes 10 ms on some cores, and 1 ms on others.
inline uint8_t link_port_opened() {
#if defined(LINK_HAS_TWO_PORTS)
  return 1 + SERIAL_PORT_USBVIRTUAL.dtr();
#elif defined(USBCON) && LINK_CLASSIC_AVR
  return Serial.dtr();
#elif defined(ARDUINO_ARCH_MBED)
  static uint32_t asked;
  static bool is_open = false;
  if (millis() - asked >= 250) asked = millis(), is_open = (bool)Serial;
  return is_open;
#else
  return (bool)Serial;
#endif
}

// The ESP32's core has no name for the LED that most of its boards have.
#if defined(CONFIG_IDF_TARGET_ESP32) && !defined(LED_BUILTIN)
#define LED_BUILTIN 2
#endif

// An export refuses the pins that its own board cannot spare. This is for a folder that is then
// built for another board, where driving them would stop the sensor, the serial port or the chip.
inline bool link_pin_is_spare(uint8_t pin) {
  (void)pin;
#if defined(CONFIG_IDF_TARGET_ESP32)
  if (pin == 1 || pin == 3 || (pin >= 6 && pin <= 11)) return false;
#elif defined(CONFIG_IDF_TARGET_ESP32S3)
  if (pin == 19 || pin == 20 || (pin >= 26 && pin <= 32) || pin == 43 || pin == 44) return false;
#endif
#if !defined(SKETCH_I2C) || defined(__AVR_ATmega328P__)
  return true;
#elif defined(PIN_WIRE_SDA)
  return pin != PIN_WIRE_SDA && pin != PIN_WIRE_SCL;
#elif defined(ARDUINO_ARCH_ESP32)
  return pin != SDA && pin != SCL;
#else
  return true;
#endif
}
