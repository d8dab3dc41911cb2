"""Every character that does something in the workbench, and the one thing that it means.

Bindings, hints, the footer, the help and the manual's table all come from here. An action that is
rarely needed gets no key: it is a field in a form, or is found by name with ctrl+p.
"""

from enum import Enum


class Key(Enum):
    """A key as it is typed, the words that may name it in the footer, and its meaning.

    It acts on what is under the cursor. In text it stands for itself: `f"Press {Key.TRAIN}"`.
    """

    DATA_TAB = "1", "data", "The Data tab"
    NETWORK_TAB = "2", "network", "The Network tab"
    TRAIN_TAB = "3", "train", "The Train tab"
    DEVICE_TAB = "4", "device", "The Device tab"
    VIEW = "v", "view", "The next view of this tab"
    VIEW_BACK = "V", "previous", "The view before"
    OPEN = "o", "open", "Open data, a config, a model or an example"
    TRAIN = "t", "train pause", "Train, or pause"
    SAVE = "s", "save", "Save to a file: the config, or the model"
    EXPORT = "e", "export", "Export the model as an Arduino sketch"
    UNDO = "u", "undo", "Undo the last change of a setting or a take"
    LESSON = "l", "lessons", "The lessons; in one, its next task or the way back to it"
    HELP = "?", "help", "Help on the part that has the focus"
    QUIT = "q", "quit", "Quit"

    START = "space", "start stop record pause show", "Start or stop what the view does"
    NEXT = "n", "next", "The next step, row, class or match"
    PREVIOUS = "N", "previous", "The one before"
    RESTART = "r", "restart", "Start again: a run, a lesson or a test"
    ADD = "a", "add", "Add a layer or a class"
    DROP = "d", "drop", "Drop the column, take, layer or run under the cursor"
    TARGET = "g", "target", "Make this column the target: the goal to predict"
    CONFIGURE = "c", "configure", "The settings of this view"
    INFO = "i", "info", "More about the data, the run's command, the score or the board"
    FIND = "/", "find", "Find a column, a take or a line"
    MORE = "+", "change more", "Raise a setting"
    LESS = "-", "less", "Lower a setting"
    FASTER = ">", "faster", "Train at a faster pace"
    SLOWER = "<", "slower", "Train at a slower pace"

    PORT = "p", "port", "Choose a port, or disconnect"
    FLASH = "f", "flash", "Compile the sketch, and upload it"
    PUSH = "w", "push", "Push the weights to the board, with no compile"
    PULL = "W", "pull", "Pull the readings and the network of a board that learns"
    VERIFY = "y", "verify", "Verify that the board answers as the PC does"
    CORRECT = "x", "correct", "Correct a wrong answer"
    NOISIER = "]", "more", "Give the pretend sensor more noise"
    QUIETER = "[", "less", "Give the pretend sensor less noise"

    BUTTON_1 = "5", "teach", "Teach a board that learns its first class"
    BUTTON_2 = "6", "teach", "Its second class"
    BUTTON_3 = "7", "teach", "Its third class"
    BUTTON_4 = "8", "teach", "Its fourth class"
    BUTTON_5 = "9", "teach", "Its fifth class"
    BUTTON_6 = "0", "teach", "Its sixth class"

    def __init__(self, typed: str, words: str, meaning: str) -> None:
        self.typed, self.words, self.meaning = typed, words.split(), meaning

    def __str__(self) -> str:
        return self.typed
