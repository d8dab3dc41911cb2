// Bytes that the sketch can keep: the chip's EEPROM, or its core's stand-in for one, or else RAM.
//
//   STORAGE_BYTES                  how many there are
//   STORAGE_LASTING                how many of the first of them outlast a restart
//   storage_begin()                once, before the others
//   storage_read(address)
//   storage_write(address, byte)   it may not last until the next storage_commit()
//   storage_commit()
//   storage_can_erase()            whether writing STORAGE_ERASED now costs no time, and saves some

#pragma once

#include "board.h"

const uint8_t STORAGE_ERASED = 0xFF;

#if defined(E2END) && LINK_CLASSIC_AVR
#include <avr/eeprom.h>

const size_t STORAGE_BYTES = E2END + 1;
const size_t STORAGE_LASTING = STORAGE_BYTES;

inline void storage_begin() {}
inline void storage_commit() {}
inline bool storage_can_erase() { return eeprom_is_ready(); }
inline uint8_t storage_read(size_t address) { return eeprom_read_byte((const uint8_t *)address); }

// A write erases the byte and then clears bits in it: 3.4 ms. Either half alone takes 1.8 ms.
static void storage_write(size_t address, uint8_t value) {
#ifdef EEPM0
  uint8_t old = storage_read(address);  // waits for the last write, too
  if (old == value) return;
  EECR = old == STORAGE_ERASED ? _BV(EEPM1) : value == STORAGE_ERASED ? _BV(EEPM0) : 0;
  EEAR = address;
  EEDR = value;
  noInterrupts();  // the next two steps must come within four cycles
  EECR |= _BV(EEMPE);
  EECR |= _BV(EEPE);
  interrupts();
#else
  eeprom_update_byte((uint8_t *)address, value);
#endif
}

#else
// The bytes are in RAM, and the core's EEPROM library gets a copy at each commit. Most of those
// libraries use flash, and would erase a whole page for each single byte.
//
// Cores are named one by one: Arduino's tools find a library only once an #include has failed,
// so __has_include would never see it.
#if defined(ARDUINO_ARCH_ESP32) || defined(ARDUINO_ARCH_ESP8266) || \
  (defined(ARDUINO_ARCH_RP2040) && !defined(ARDUINO_ARCH_MBED))
#define STORAGE_LIBRARY_COMMITS
#define STORAGE_LIBRARY_BYTES 4096
#elif defined(ARDUINO_ARCH_RENESAS)
#define STORAGE_LIBRARY_BYTES 4096
#elif defined(ARDUINO_ARCH_MEGAAVR)
#define STORAGE_LIBRARY_BYTES EEPROM_SIZE
#endif

#ifdef __AVR__
const size_t STORAGE_BYTES = 2048;
#else
const size_t STORAGE_BYTES = 4096;
#endif

static uint8_t storage_bytes[STORAGE_BYTES];
static bool storage_has_changed = false;

inline bool storage_can_erase() { return false; }
inline uint8_t storage_read(size_t address) { return storage_bytes[address]; }

static void storage_write(size_t address, uint8_t value) {
  if (storage_bytes[address] != value) storage_has_changed = true;
  storage_bytes[address] = value;
}

#ifdef STORAGE_LIBRARY_BYTES
#include <EEPROM.h>

const size_t STORAGE_LASTING = STORAGE_LIBRARY_BYTES;
typedef uint8_t StorageCopy[STORAGE_LASTING];

inline void storage_begin() {
#ifdef STORAGE_LIBRARY_COMMITS
  EEPROM.begin(STORAGE_LASTING);
#endif
  EEPROM.get(0, *(StorageCopy *)storage_bytes);
}

inline void storage_commit() {
  if (!storage_has_changed) return;
  storage_has_changed = false;
  EEPROM.put(0, *(StorageCopy *)storage_bytes);
#ifdef STORAGE_LIBRARY_COMMITS
  EEPROM.commit();
#endif
}
#else
const size_t STORAGE_LASTING = 0;

inline void storage_begin() {}
inline void storage_commit() {}
#endif
#endif

static inline void storage_put(size_t address, const void *bytes, size_t count) {
  for (size_t at = 0; at < count; at++) storage_write(address + at, ((const uint8_t *)bytes)[at]);
}

static inline void storage_get(size_t address, void *bytes, size_t count) {
  for (size_t at = 0; at < count; at++) ((uint8_t *)bytes)[at] = storage_read(address + at);
}

inline float storage_read_float(size_t address) {
  float value;
#if defined(EERE) && LINK_CLASSIC_AVR  // quicker than four calls, for a board that learns
  uint8_t *byte = (uint8_t *)&value;
  eeprom_busy_wait();
  auto next = [&] { return EEAR = address++, EECR |= _BV(EERE), (uint8_t)EEDR; };
  byte[0] = next(), byte[1] = next(), byte[2] = next(), byte[3] = next();
#else
  storage_get(address, &value, sizeof value);
#endif
  return value;
}

// CRC-32 as in zlib: start from 0, and pass each result back in.
static uint32_t crc_add(uint32_t crc, uint8_t byte) {
  crc = ~crc ^ byte;
  for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xEDB88320UL : crc >> 1;
  return ~crc;
}

static inline uint32_t crc_of(uint32_t crc, const void *bytes, size_t count) {
  for (size_t at = 0; at < count; at++) crc = crc_add(crc, ((const uint8_t *)bytes)[at]);
  return crc;
}
