"""Checks that a program serves the labelling page. Usage: python3 .ci/serves_page.py IMAGE PROGRAM..."""

import json
import re
import subprocess
import sys
import threading
import urllib.request

DEADLINE_SECONDS = 300


def fetch(url: str) -> str:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(url, timeout=DEADLINE_SECONDS) as response:
        return str(response.read().decode())


def main(image: str, *program: str) -> None:
    command = [*program, "label", image, "--json", "--no-open"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
        watchdog = threading.Timer(DEADLINE_SECONDS, server.kill)
        watchdog.start()
        try:
            assert server.stdout
            url = json.loads(server.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:"), url
            scripts = re.findall(r'<script [^>]*src="([\w./-]+)"', fetch(url))
            assert scripts and all(fetch(url + script) for script in scripts)
        finally:
            watchdog.cancel()
            server.kill()
    print(f"{program[-1]} serves the page")


if __name__ == "__main__":
    main(*sys.argv[1:])
