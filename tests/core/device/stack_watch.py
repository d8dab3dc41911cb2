"""Finds how much RAM a sketch never touches, on a simulated AVR."""

# Fills the free RAM with a pattern, and says every 119 readings how much of it is still there.
_WATCHER = """
extern uint8_t __heap_start;
void watch_stack() {
  static uint32_t last = 0;
  uint8_t *at = &__heap_start;
  if (!last++) while (at < (uint8_t *)SP - 8) *at++ = 0xA5;
  if (last % 119) return;
  while (*at == 0xA5) at++;
  link_print(F("# spare "));
  print_whole(at - &__heap_start);
  link_end_line();
}

void loop() {
  watch_stack();
"""


def watch_stack(main):
    main.write_text(main.read_text().replace("void loop() {", _WATCHER))


def least_spare(lines):
    return min(int(line.split()[2]) for line in lines if line.startswith("# spare"))
