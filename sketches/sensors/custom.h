// Your own sensor has no driver here: write this function in the .ino.

#pragma once

bool read_sensor(float *inputs);
