/* The EEPROM as the data sheet describes it. simavr's own finishes every write at once. */

#include <sim_avr.h>
#include <string.h>

#include "world.h"

enum { EECR = 0x3F, EEDR, EEARL, EEARH };
enum { EERE = 0x01, EEPE = 0x02, EEMPE = 0x04, ERASE_ONLY = 0x10, WRITE_ONLY = 0x20 };

typedef struct {
  uint8_t cells[4096];
  avr_cycle_count_t free_at;
  int shared; /* so many of the first cells are the world's too */
  bool power_fails;
} SlowEeprom;

static void eeprom_on_control(avr_t *chip, avr_io_addr_t address, uint8_t value, void *context) {
  SlowEeprom *eeprom = context;
  if (chip->cycle < eeprom->free_at) return;
  uint8_t *cell = &eeprom->cells[(chip->data[EEARH] << 8 | chip->data[EEARL]) & chip->e2end];
  if (value & EEPE && chip->data[address] & EEMPE) {
    if (!(value & WRITE_ONLY)) *cell = 0xFF;
    if (!(value & ERASE_ONLY)) *cell &= chip->data[EEDR];
    if (cell - eeprom->cells < eeprom->shared) {
      double yes;
      fprintf(to_world, "write %d %d\n", (int)(cell - eeprom->cells), *cell);
      if ((eeprom->power_fails = world_answer(&yes, 1))) *cell = 0xFF;
    }
    double seconds = value & (ERASE_ONLY | WRITE_ONLY) ? 0.0018 : 0.0034;
    eeprom->free_at = chip->cycle + seconds * chip->frequency;
    value &= ~EEMPE;
  }
  if (value & EERE) chip->data[EEDR] = *cell;
  chip->data[address] = value & ~(EEPE | EERE);
}

static uint8_t eeprom_on_status(avr_t *chip, avr_io_addr_t address, void *context) {
  SlowEeprom *eeprom = context;
  return (chip->data[address] & ~EEPE) | (chip->cycle < eeprom->free_at ? EEPE : 0);
}

static void eeprom_attach(SlowEeprom *eeprom, avr_t *chip) {
  memset(eeprom->cells, 0xFF, sizeof eeprom->cells);
  static double bytes[sizeof eeprom->cells];
  fprintf(to_world, "eeprom\n");
  eeprom->shared = world_answer(bytes, sizeof eeprom->cells);
  for (int at = 0; at < eeprom->shared; at++) eeprom->cells[at] = bytes[at];
  chip->io[AVR_DATA_TO_IO(EECR)].w.c = eeprom_on_control;
  chip->io[AVR_DATA_TO_IO(EECR)].w.param = eeprom;
  avr_register_io_read(chip, EECR, eeprom_on_status, eeprom);
}
