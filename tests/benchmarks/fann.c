/* Rows a second that FANN learns, one row per update.  Usage: fann SECONDS WIDTH WIDTH...
 * ROWS, the number of generated rows, is given to the compiler. */
#include <floatfann.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_LAYERS = 66, TRIES = 5 };

static double now(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int argc, char **argv) {
    unsigned widths[MAX_LAYERS], layers = argc - 2;
    if (argc < 4 || layers > MAX_LAYERS) return 2;
    for (unsigned i = 0; i < layers; i++) widths[i] = atoi(argv[i + 2]);
    unsigned inputs = widths[0], outputs = widths[layers - 1];

    struct fann *network = fann_create_standard_array(layers, widths);
    fann_set_training_algorithm(network, FANN_TRAIN_INCREMENTAL);
    fann_set_activation_function_hidden(network, FANN_SIGMOID);
    fann_set_activation_function_output(network, FANN_SIGMOID);
    fann_set_activation_steepness_hidden(network, 0.5f); /* the plain logistic function */
    fann_set_activation_steepness_output(network, 0.5f);
    fann_set_train_error_function(network, FANN_ERRORFUNC_LINEAR);
    fann_set_learning_rate(network, 0.01f);

    struct fann_train_data *data = fann_create_train(ROWS, inputs, outputs);
    for (unsigned row = 0; row < ROWS; row++) {
        for (unsigned i = 0; i < inputs; i++) data->input[row][i] = (float)rand() / RAND_MAX;
        for (unsigned i = 0; i < outputs; i++) data->output[row][i] = (float)rand() / RAND_MAX;
    }

    double best = 0;
    for (int try = 0; try < TRIES; try++) {
        double start = now(), rows = 0;
        do {
            fann_train_epoch(network, data);
            rows += ROWS;
        } while (now() - start < atof(argv[1]) / TRIES);
        double rate = rows / (now() - start);
        if (rate > best) best = rate;
    }
    printf("%.0f\n", best);
    return 0;
}
