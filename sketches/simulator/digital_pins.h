/* The digital pins: the duty of each output, from 0 to 255, and a button to ground on any input. */

#pragma once

#include <avr_ioport.h>
#include <avr_timer.h>

#include "world.h"

enum { MOST_PORTS = 'L' - 'A' + 1, FULL_DUTY = 255 };
enum { SLOWEST_PULSES = 25 * CYCLES_PER_MS }; /* a servo's are 20 ms apart; slower is blinking */

typedef struct {
  avr_ioport_t *io;
  uint8_t levels;
  struct {
    avr_cycle_count_t rose_at, fell_at, high_time, period; /* of the last whole pulse */
  } pins[8];
} Port;

static Port ports[MOST_PORTS];

static void port_on_write(avr_irq_t *irq, uint32_t levels, void *context) {
  (void)irq;
  Port *port = context;
  for (int bit = 0; bit < 8; bit++) {
    if (!((levels ^ port->levels) >> bit & 1)) continue;
    if (levels >> bit & 1) {
      port->pins[bit].high_time = port->pins[bit].fell_at - port->pins[bit].rose_at;
      port->pins[bit].period = chip->cycle - port->pins[bit].rose_at;
      port->pins[bit].rose_at = chip->cycle;
    } else {
      port->pins[bit].fell_at = chip->cycle;
    }
  }
  port->levels = levels;
}

static unsigned word_at(avr_io_addr_t low, avr_io_addr_t high) {
  return chip->data[low] | (high ? chip->data[high] << 8 : 0);
}

/* Where the timer turns back in its PWM mode, or 0 in any other mode. */
static unsigned pwm_top(avr_timer_t *timer) {
  unsigned mode = avr_regbit_get_array(chip, timer->wgm, ARRAY_SIZE(timer->wgm));
  unsigned ocra = word_at(timer->comp[0].r_ocr, timer->comp[0].r_ocrh);
  if (!timer->r_tcnth) return mode == 1 || mode == 3 ? 255 : mode == 5 || mode == 7 ? ocra : 0;
  if (mode < 8) return mode % 4 ? (128 << mode % 4) - 1 : 0;
  if (mode == 12 || mode == 13) return 0;
  return mode % 2 ? ocra : word_at(timer->r_icr, timer->r_icrh);
}

/* Negative if no timer drives the pin. */
static double timer_duty(Port *port, int bit) {
  for (avr_timer_t *timer = NULL; (timer = next_peripheral("timer", timer));) {
    for (avr_timer_comp_t *unit = timer->comp; unit < timer->comp + AVR_TIMER_COMP_COUNT; unit++) {
      if (unit->com_pin.reg != port->io->r_port || unit->com_pin.bit != bit) continue;
      uint8_t action = avr_regbit_get(chip, unit->com);
      unsigned top = pwm_top(timer), match = word_at(unit->r_ocr, unit->r_ocrh);
      if (action == avr_timer_com_toggle) return 0.5;
      if (action == avr_timer_com_normal || !top) continue;
      double share = match < top ? (double)match / top : 1;
      return action == avr_timer_com_clear ? share : 1 - share;
    }
  }
  return -1;
}

static double pin_duty(Port *port, int bit) {
  double share = timer_duty(port, bit);
  if (share >= 0) return share;
  avr_cycle_count_t period = port->pins[bit].period, since = chip->cycle - port->pins[bit].rose_at;
  bool is_pulsing = period && period <= SLOWEST_PULSES && since < 2 * period;
  if (is_pulsing) return (double)port->pins[bit].high_time / period;
  return chip->data[port->io->r_port] >> bit & 1;
}

/* Tells the world of the outputs, if they have changed. */
static void pins_report(void) {
  static char told[MOST_PORTS * 8 * sizeof " A0=254.9"] = "nothing yet";
  char text[sizeof told] = "", *end = text;
  for (Port *port = ports; port < ports + MOST_PORTS; port++)
    for (int bit = 0; port->io && bit < 8; bit++)
      if (chip->data[port->io->r_ddr] >> bit & 1)
        end += sprintf(end, " %c%d=%.1f", port->io->name, bit, FULL_DUTY * pin_duty(port, bit));
  if (!strcmp(text, told)) return;
  fprintf(to_world, "pins%s\n", strcpy(told, text));
  fflush(to_world);
}

/* A button that is let go leaves the pin to its pull-up. */
static void pin_set_button(char letter, int bit, bool is_down) {
  avr_ioport_t *io = ports[letter - 'A'].io;
  io->external.pull_mask = (io->external.pull_mask & ~(1 << bit)) | is_down << bit;
  avr_raise_irq(io->io.irq + bit, !is_down && chip->data[io->r_port] >> bit & 1);
}

/* A reset clears the registers, but simavr passes a pin's level on to them only if it changes. */
static void pins_reset(void) {
  for (Port *port = ports; port < ports + MOST_PORTS; port++)
    for (int bit = 0; port->io && bit < 8; bit++) avr_raise_irq(port->io->io.irq + bit, 0);
}

static void pins_attach(void) {
  for (avr_ioport_t *io = NULL; (io = next_peripheral("port", io));) {
    Port *port = &ports[io->name - 'A'];
    port->io = io;
    avr_irq_register_notify(io->io.irq + IOPORT_IRQ_REG_PORT, port_on_write, port);
  }
}
