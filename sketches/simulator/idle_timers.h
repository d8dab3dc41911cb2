/* The Arduino core starts every timer for PWM, and simulating them would be most of an idle board's
 * work. A PWM duty can be read from the registers. So simavr is told of a timer other than timer 0
 * only when the firmware turns on one of its interrupts, or uses its count or its flags. */

#pragma once

#include <avr_timer.h>

#include "world.h"

enum { MOST_TIMERS = 6 };

typedef struct {
  avr_timer_t *timer;
  avr_io_write_t own_control; /* NULL once it is awake */
  avr_io_read_t own_count;
  avr_io_write_t own_set_count;
} IdleTimer;

static void set_control_handler(avr_timer_t *timer, avr_io_write_t handler) {
  chip->io[AVR_DATA_TO_IO(timer->wgm[0].reg)].w.c = handler;
  chip->io[AVR_DATA_TO_IO(timer->cs[0].reg)].w.c = handler;
}

static void timer_wake(IdleTimer *idle) {
  if (!idle->own_control) return;
  avr_io_addr_t control = idle->timer->cs[0].reg;
  uint8_t setting = chip->data[control];
  set_control_handler(idle->timer, idle->own_control);
  chip->data[control] = 0; /* or simavr would see no change */
  idle->own_control(chip, control, setting, idle->timer);
  idle->own_control = NULL;
}

static void timer_on_enable(avr_t *avr, avr_io_addr_t address, uint8_t value, void *context) {
  avr->data[address] = value;
  if (value) timer_wake(context);
}

static uint8_t timer_on_read(avr_t *avr, avr_io_addr_t address, void *context) {
  IdleTimer *idle = context;
  timer_wake(idle);
  if (address != idle->timer->r_tcnt) return avr->data[address];
  return idle->own_count(avr, address, idle->timer);
}

static void timer_on_set_count(avr_t *avr, avr_io_addr_t address, uint8_t value, void *context) {
  IdleTimer *idle = context;
  timer_wake(idle);
  idle->own_set_count(avr, address, value, idle->timer);
}

static void idle_timers_attach(void) {
  static IdleTimer timers[MOST_TIMERS];
  IdleTimer *idle = timers;
  for (avr_timer_t *timer = NULL; (timer = next_peripheral("timer", timer));) {
    if (timer->name == '0') continue;
    avr_io_addr_t count = AVR_DATA_TO_IO(timer->r_tcnt), control = AVR_DATA_TO_IO(timer->cs[0].reg);
    *idle = (IdleTimer){timer, chip->io[control].w.c, chip->io[count].r.c, chip->io[count].w.c};
    set_control_handler(timer, NULL);
    chip->io[count].r.c = timer_on_read;
    chip->io[count].w.c = timer_on_set_count;
    chip->io[count].r.param = chip->io[count].w.param = idle;
    avr_register_io_read(chip, timer->overflow.raised.reg, timer_on_read, idle);
    avr_register_io_write(chip, timer->overflow.enable.reg, timer_on_enable, idle++);
  }
}
