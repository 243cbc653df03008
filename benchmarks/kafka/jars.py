"""Apache's own jars, fetched from Maven Central once. The broker's come to 43 MB."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trainrec-kafka"
_LEAST_JAVA = 17
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


class Jars:
    """What the `pom.xml` beside a Java source names, and that source compiled."""

    def __init__(self, source: Path) -> None:
        self._source, self._pom = source, source.with_name("pom.xml")
        content = self._pom.read_bytes() + source.read_bytes()
        self._folder = HOME / hashlib.sha256(content).hexdigest()[:12]
        self._installed = self._folder / "installed"
        self.class_path = f"{self._folder / '*'}{os.pathsep}{self._folder}"

    def missing_programs(self) -> list[str]:
        needed = ["java"] if self._installed.exists() else ["java", "javac", "mvn"]
        if missing := [program for program in needed if shutil.which(program) is None]:
            return missing
        # Java 8 does not know this option, and so prints no version.
        said = subprocess.run(["java", "--version"], capture_output=True, text=True).stdout
        version = re.search(r"\d+", said)
        return [] if version and int(version[0]) >= _LEAST_JAVA else [f"java {_LEAST_JAVA}"]

    def install(self) -> None:
        folder = self._folder
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(HOME / "install.lock"):
            if self._installed.exists():
                return
            fetch = ["mvn", "-q", "-B", "-f", self._pom, _COPY, f"-DoutputDirectory={folder}"]
            subprocess.run(fetch, check=True)
            build = ["javac", "-proc:none", "-cp", self.class_path, "-d", folder, self._source]
            subprocess.run(build, check=True)
            self._installed.touch()


_BROKER = Jars(Path(__file__).with_name("ManagedPolicy.java"))
missing_programs, install = _BROKER.missing_programs, _BROKER.install


def java(*arguments: object, heap: str = "128m") -> list[str]:
    """The command for a small JVM that starts quickly, with Kafka on its class path."""
    options = [f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    options += ["-Dorg.slf4j.simpleLogger.showDateTime=true"]
    return ["java", *options, "-cp", _BROKER.class_path, *map(str, arguments)]
