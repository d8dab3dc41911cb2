/* Runs firmware on libsimavr.
 *
 *   runner CHIP FIRMWARE.hex true|fast|rush PTY_FD CONTROL_FD WORLD_FD [stand-in]
 *
 * At the pace `true` the chip keeps step with the clock on the wall. At `fast` it goes ahead while
 * it has work to do, and at `rush` it waits only for its output to be read.
 *
 * The UART is on the pty. Orders come on the control socket, and the runner ends when that closes,
 * so it cannot outlive the program that started it. world.h describes the other socket, on which
 * the first report of the pins says that the chip has started.
 */

#include <avr_extint.h>
#include <avr_uart.h>
#include <fcntl.h>
#include <poll.h>
#include <sim_hex.h>
#include <time.h>
#include <unistd.h>

#include "analog_inputs.h"
#include "digital_pins.h"
#include "idle_timers.h"
#include "mpu6050.h"
#include "slow_eeprom.h"
#include "stand_in_port.h"
#include "tcs34725.h"
#include "world.h"

DEFINE_FIFO(uint16_t, uart_fifo);

typedef struct {
  uint8_t kind, port, bit; /* the last two are a button's */
} Order;
enum { POWER_CYCLE, BUTTON_DOWN, BUTTON_UP, BUTTON_PRESS };
enum { PRESS_MS = 250, RELEASED_MS = 150 }; /* a press, and the pause before the next order */

static I2cChip *i2c_chips[] = {&tcs34725, &mpu6050, NULL};
static avr_uart_t *uart;
static SlowEeprom eeprom;
static int pty, control;
static bool rushes;
static uint8_t outgoing[4096];
static size_t outgoing_length;
static avr_cycle_count_t last_input;

/* simavr counts a parity bit that is not there: a byte is ten bits on the wire. */
static void correct_byte_time(void) {
  uint32_t ubrr = avr_regbit_get(chip, uart->ubrrh) << 8 | avr_regbit_get(chip, uart->ubrrl);
  uart->cycles_per_byte = (ubrr + 1) * (avr_regbit_get(chip, uart->u2x) ? 8 : 16) * 10;
}

static void on_uart_output(avr_irq_t *irq, uint32_t byte, void *context) {
  (void)irq, (void)context;
  if (outgoing_length < sizeof outgoing) outgoing[outgoing_length++] = byte;
}

/* Moves bytes both ways, and says whether any are on their way. */
static bool exchange_bytes(void) {
  uint8_t incoming[uart_fifo_fifo_size];
  ssize_t length = read(pty, incoming, uart_fifo_get_write_size(&uart->input));
  for (ssize_t at = 0; at < length; at++)
    avr_raise_irq(uart->io.irq + UART_IRQ_INPUT, incoming[at]);
  if (length > 0) last_input = chip->cycle;

  /* What nobody reads is lost, as on a wire. But no reader is asked to keep up with a rush. */
  ssize_t sent = outgoing_length ? write(pty, outgoing, outgoing_length) : 0;
  if (sent < 0) sent = 0;
  outgoing_length = rushes ? outgoing_length - sent : 0;
  memmove(outgoing, outgoing + sent, outgoing_length);
  return sent || !uart_fifo_isempty(&uart->input);
}

/* After any reset, simavr looks at a low interrupt pin on every cycle, even as the chip sleeps. */
static void stop_polling_interrupt_pins(void) {
  for (int pin = 0; pin < EXTINT_COUNT; pin++) avr_extint_set_strict_lvl_trig(chip, pin, 0);
}

static void power_cycle(void) {
  avr_cycle_count_t now = chip->cycle;
  avr_reset(chip);
  chip->cycle = now; /* which later versions of simavr set back */
  stop_polling_interrupt_pins();
  eeprom.free_at = eeprom.power_fails = 0;
  pins_reset();
  for (I2cChip **part = i2c_chips; *part; part++) (*part)->power_on();
}

static void follow_orders(void) {
  static Order order;
  static avr_cycle_count_t pressed_at;
  if (order.kind == BUTTON_PRESS) {
    if (ms_since(pressed_at) >= PRESS_MS) pin_set_button(order.port, order.bit, false);
    if (ms_since(pressed_at) < PRESS_MS + RELEASED_MS) return;
    order.kind = BUTTON_UP;
  }
  ssize_t length;
  while ((length = read(control, &order, sizeof order)) == sizeof order) {
    if (order.kind == POWER_CYCLE) power_cycle();
    else pin_set_button(order.port, order.bit, order.kind != BUTTON_UP);
    pressed_at = chip->cycle;
    if (order.kind == BUTTON_PRESS) return;
  }
  if (length == 0) exit(0);
}

static void wait_for_input(int milliseconds) {
  struct pollfd sources[] = {{pty, POLLIN, 0}, {control, POLLIN, 0}};
  poll(sources, 2, milliseconds);
}

/* Sleeps until the wall clock has moved on as far as the chip has. */
static void keep_time(double chip_ms) {
  static double due;
  struct timespec clock;
  clock_gettime(CLOCK_MONOTONIC, &clock);
  double now = clock.tv_sec * 1e3 + clock.tv_nsec / 1e6;
  due += chip_ms;
  if (due < now - 100) due = now; /* time lost on a busy computer is not made up in a burst */
  if (due > now) usleep((due - now) * 1e3);
}

static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) { (void)avr, (void)cycles; }

/* Firmware that does not start at address 0 is a bootloader, and gets the reset it waits for. */
static void load_firmware(const char *path) {
  ihex_chunk_p chunks;
  int count = read_ihex_chunks(path, &chunks);
  if (count < 1) exit(1);
  /* Debian's Optiboot runs 20 bytes past the end of flash, and its version number lies on top of
   * its code. So flash gets a page more, and the first chunk is loaded last. */
  if (chunks[0].baseaddr) chip->flashend += 256;
  avr_init(chip);
  while (count--)
    avr_loadcode(chip, chunks[count].data, chunks[count].size, chunks[count].baseaddr);
  chip->codeend = chip->flashend;
  chip->pc = chip->reset_pc = chunks[0].baseaddr;
  if (chip->reset_pc) avr_regbit_set(chip, chip->reset_flags.extrf);
}

static void wire_up(void) {
  chip->frequency = CYCLES_PER_MS * 1000;
  chip->sleep = skip_sleep;
  do uart = next_peripheral("uart", uart);
  while (uart->name != '0');
  uart->flags = 0; /* no echo on the console, no sleeping when the firmware polls */
  avr_irq_register_notify(uart->io.irq + UART_IRQ_OUTPUT, on_uart_output, NULL);
  stop_polling_interrupt_pins();
  eeprom_attach(&eeprom, chip);
  i2c_attach(i2c_chips);
  adc_attach();
  pins_attach();
  if (!chip->reset_pc) idle_timers_attach(); /* a bootloader times its blinking by one */
  fcntl(pty, F_SETFL, O_NONBLOCK);
  fcntl(control, F_SETFL, O_NONBLOCK);
}

static void run_for(double milliseconds) {
  correct_byte_time();
  for (avr_cycle_count_t end = chip->cycle + milliseconds * CYCLES_PER_MS; chip->cycle < end;) {
    int state = avr_run(chip);
    if (state == cpu_Done || state == cpu_Crashed) exit(1);
    if (eeprom.power_fails) power_cycle();
  }
}

int main(int count, char **arguments) {
  if (count < 7 || !(chip = avr_make_mcu_by_name(arguments[1]))) return 1;
  bool keeps_time = !strcmp(arguments[3], "true");
  rushes = !strcmp(arguments[3], "rush");
  pty = atoi(arguments[4]);
  control = atoi(arguments[5]);
  world_connect(atoi(arguments[6]));
  load_firmware(arguments[2]);
  wire_up();
  if (count > 7) stand_in_attach();
  if (chip->reset_pc) run_for(400); /* Optiboot blinks before it listens */

  for (;;) {
    pins_report();
    follow_orders();
    bool in_bootloader = chip->reset_pc && chip->pc >= chip->reset_pc;
    bool busy = exchange_bytes() || chip->state != cpu_Sleeping;
    /* A pty has no reset line to call the bootloader with, so time stops before it gives up. */
    if (in_bootloader && ms_since(last_input) > 450) {
      wait_for_input(-1);
      continue;
    }
    if (outgoing_length) {
      usleep(1000);
      continue;
    }
    /* Short slices keep a conversation quick; long ones keep an idle board cheap. */
    double slice_ms = ms_since(last_input) < 100 ? 0.5 : 10;
    if (keeps_time && !in_bootloader) keep_time(slice_ms);
    else if (!busy && !rushes) wait_for_input(slice_ms + 0.5);

    exchange_bytes();
    run_for(slice_ms);
  }
}
