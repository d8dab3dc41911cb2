// As much of the Arduino core as the sketches use, so that they run on the PC under sanitizers.

#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef LINK_CLASSIC_AVR  // an Uno's EEPROM, unless a test asks for another core's storage
#define LINK_CLASSIC_AVR 1
#define E2END 1023
#endif

#include "plain_memory.h"

// Time passes only while the sketch has nothing to read.
inline uint32_t now;
inline uint32_t millis() { return now; }
inline uint32_t micros() {
  static uint32_t asked;  // so that a sketch which watches the clock sees it move
  if (++asked % 1000 == 0) now++;
  return now * 1000;
}
inline void yield() { now++; }

// A pin says what it is set to, whenever that changes.
enum { LOW, HIGH, OUTPUT, INPUT_PULLUP, LED_BUILTIN = 13, A0, A1, A2 };
inline int analogRead(uint8_t pin) { return 100 * (pin - A0 + 1); }
inline int digitalRead(uint8_t) { return HIGH; }
inline void pinMode(uint8_t, uint8_t) {}
inline void analogWrite(uint8_t pin, int duty) {
  static int duties[256];
  if (duties[pin] != duty) printf("pin %d %d\r\n", pin, duties[pin] = duty);
}
inline void digitalWrite(uint8_t pin, uint8_t level) { analogWrite(pin, level ? 255 : 0); }

struct Port {
  void begin(long) {}
  bool dtr() { return true; }
  operator bool() { return true; }
  int availableForWrite() { return 63; }
  // A form feed stands for 200 ms of silence.
  uint32_t silent_until = 0;
  int read() {
    int byte = now < silent_until ? -1 : getchar();
    if (byte != '\f' || !getenv("SILENCES")) return byte;
    silent_until = now + 200;
    return -1;
  }
  void write(uint8_t byte) { putchar(byte); }
  void print(const __FlashStringHelper *text) { fputs((const char *)text, stdout); }
  void print(long number) { printf("%ld", number); }  // for the sketches of version 0.1.0
  void println(const __FlashStringHelper *text = F("")) { printf("%s\r\n", (const char *)text); }
};

#ifdef ARDUINO_ARCH_SAMD  // with the cable in its native port, and nothing in the other
#define SERIAL_PORT_USBVIRTUAL SerialUSB
inline Port SerialUSB;
inline struct : Port {
  int read() { return -1; }
  void write(uint8_t) {}
} Serial;
#else
inline Port Serial;
#endif
