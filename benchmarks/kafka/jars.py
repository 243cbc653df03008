"""Apache's own jars, 43 MB, fetched from Maven Central once."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trainrec-kafka"
_POM, _POLICY = (Path(__file__).with_name(name) for name in ("pom.xml", "ManagedPolicy.java"))
_FOLDER = HOME / hashlib.sha256(_POM.read_bytes() + _POLICY.read_bytes()).hexdigest()[:12]
_CLASS_PATH = f"{_FOLDER / '*'}{os.pathsep}{_FOLDER}"
_LEAST_JAVA = 17
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def missing_programs() -> list[str]:
    needed = ["java"] if (_FOLDER / "installed").exists() else ["java", "javac", "mvn"]
    if missing := [program for program in needed if shutil.which(program) is None]:
        return missing
    # Java 8 does not know this option, and so prints no version.
    said = subprocess.run(["java", "--version"], capture_output=True, text=True).stdout
    version = re.search(r"\d+", said)
    return [] if version and int(version[0]) >= _LEAST_JAVA else [f"java {_LEAST_JAVA}"]


def install() -> None:
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / "install.lock"):
        if (_FOLDER / "installed").exists():
            return
        fetch = ["mvn", "-q", "-B", "-f", _POM, _COPY, f"-DoutputDirectory={_FOLDER}"]
        subprocess.run(fetch, check=True)
        build = ["javac", "-proc:none", "-cp", _CLASS_PATH, "-d", _FOLDER, _POLICY]
        subprocess.run(build, check=True)
        (_FOLDER / "installed").touch()


def java(*arguments: object, heap: str = "128m") -> list[str]:
    """The command for a small JVM that starts quickly, with Kafka on its class path."""
    options = [f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
    options += ["-Dorg.slf4j.simpleLogger.showDateTime=true"]
    return ["java", *options, "-cp", _CLASS_PATH, *map(str, arguments)]
