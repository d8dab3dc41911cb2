"""The base of the Device tab's views."""

from perceptui.tui.tabs.base import View


class BenchView(View):
    def __init__(self) -> None:
        super().__init__()
        self.device, self.bench = self.session.device, self.session.device.bench

    def sparse(self) -> bool:
        """No reading has come, and no pretend sensor is about to send one."""
        rig = self.bench.emulation.rig
        return not (self.bench.readings.count or (rig and rig.senses))
