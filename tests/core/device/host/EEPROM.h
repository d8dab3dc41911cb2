// The EEPROM library of other cores. An ESP32's has to be begun, and keeps only what is committed.

#pragma once

#include <avr/eeprom.h>
#include <string.h>

#ifdef ARDUINO_ARCH_ESP32
inline struct {
  uint8_t bytes[sizeof eeprom];
  size_t size = 0;
  void begin(size_t wanted) { memcpy(bytes, eeprom, size = wanted); }
  void commit() { memcpy(eeprom, bytes, size); }
  template <class T> void get(int at, T &to) { memcpy(&to, bytes + at, size ? sizeof to : 0); }
  template <class T> void put(int at, const T &from) { memcpy(bytes + at, &from, sizeof from); }
} EEPROM;
#else
inline struct {
  template <class T> void get(int at, T &to) { memcpy(&to, eeprom + at, sizeof to); }
  template <class T> void put(int at, const T &from) { memcpy(eeprom + at, &from, sizeof from); }
} EEPROM;
#endif
