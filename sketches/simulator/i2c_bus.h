/* The I2C bus, and chips on it that are read and written through numbered registers. */

#pragma once

#include <avr_twi.h>

#include "world.h"

typedef struct {
  const char *name;
  uint8_t address;
  void (*power_on)(void);
  bool (*begin)(bool is_read); /* a transfer; false if the chip turns out to be unplugged */
  void (*select)(uint8_t byte); /* the first byte that is written */
  void (*write)(uint8_t byte);
  uint8_t (*read)(void);
  bool is_there, is_addressed, is_selecting;
} I2cChip;

static avr_twi_t *twi;
static avr_io_write_t twi_own_control;

static void i2c_on_message(avr_irq_t *irq, uint32_t value, void *context) {
  (void)irq;
  I2cChip *part = context;
  avr_twi_msg_t message = ((avr_twi_msg_irq_t){.u.v = value}).u.twi;
  avr_irq_t *bus = twi->io.irq + TWI_IRQ_INPUT;
  if (message.addr >> 1 != part->address) return;

  if (message.msg & TWI_COND_START) {
    if (!part->is_there && (part->is_there = world_has(part->name))) part->power_on();
    part->is_addressed = part->is_there = part->is_there && part->begin(message.addr & 1);
    part->is_selecting = true;
  }
  if (!part->is_addressed) return;
  if (message.msg & TWI_COND_WRITE) {
    (part->is_selecting ? part->select : part->write)(message.data);
    part->is_selecting = false;
  }
  if (message.msg & (TWI_COND_START | TWI_COND_WRITE))
    avr_raise_irq(bus, avr_twi_irq_msg(TWI_COND_ACK, message.addr, 1));
  if (message.msg & TWI_COND_READ)
    avr_raise_irq(bus, avr_twi_irq_msg(TWI_COND_READ, message.addr, part->read()));
}

/* simavr runs the bus at 1 MHz, whatever the firmware has set. Each step gets its true length. */
static void i2c_on_control(avr_t *avr, avr_io_addr_t address, uint8_t value, void *context) {
  twi_own_control(avr, address, value, context);
  bool begins_step = value >> twi->twi.raised.bit & 1;
  uint32_t bit = 16 + (2 * chip->data[twi->r_twbr] << 2 * avr_regbit_get(chip, twi->twps));
  uint32_t cycles = avr_regbit_get(chip, twi->twsta) ? bit : 9 * bit;
  for (avr_cycle_timer_slot_p step = chip->cycle_timers.timer; step; step = step->next) {
    if (step->param == twi && begins_step) {
      avr_cycle_timer_register(chip, cycles, step->timer, twi);
      return;
    }
  }
}

static void i2c_attach(I2cChip **parts) {
  twi = next_peripheral("twi", NULL);
  twi_own_control = chip->io[AVR_DATA_TO_IO(twi->r_twcr)].w.c;
  chip->io[AVR_DATA_TO_IO(twi->r_twcr)].w.c = i2c_on_control;
  for (; *parts; parts++)
    avr_irq_register_notify(twi->io.irq + TWI_IRQ_OUTPUT, i2c_on_message, *parts);
}
