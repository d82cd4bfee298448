"""Two hosts on one machine: network namespaces joined by a cable, with no way out."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

ADDRESSES = ("10.77.0.1", "10.77.0.2")


class Hosts:
    def __init__(self, names):
        self.names = names

    def command(self, host, *words):
        return ["ip", "netns", "exec", self.names[host], *map(str, words)]

    def cable(self, state):
        """Set it `up` or `down`. The first host then sees what an unplugged one does."""
        subprocess.run(["ip", "-n", self.names[1], "link", "set", "cable", state], check=True)

    def pids(self, host):
        """Only our own processes can be in a namespace that we made."""
        return list(
            map(int, subprocess.check_output(["ip", "netns", "pids", self.names[host]]).split())
        )

    def kill(self, host):
        for pid in self.pids(host):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@contextmanager
def two_hosts():
    hosts = Hosts([f"tactile_{os.getpid()}_{n}" for n in range(2)])
    first, second = hosts.names
    if (
        not shutil.which("ip")
        or subprocess.run(["ip", "netns", "add", first], capture_output=True).returncode
    ):
        pytest.skip("network namespaces need iproute2 and root")
    try:
        steps = [
            f"netns add {second}",
            f"link add cable netns {first} type veth peer name cable netns {second}",
        ]
        for name, address in zip(hosts.names, ADDRESSES, strict=True):
            steps += [
                f"-n {name} addr add {address}/24 dev cable",
                f"-n {name} link set cable up",
                f"-n {name} link set lo up",
            ]
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        for name in hosts.names:  # DDS lists the interfaces once, and skips one that is not yet up
            while b"state UP" not in subprocess.check_output(["ip", "-n", name, "link"]):
                time.sleep(0.1)
        yield hosts
    finally:
        for host, name in enumerate(hosts.names):
            hosts.kill(host)
            subprocess.run(["ip", "netns", "delete", name], check=False)
