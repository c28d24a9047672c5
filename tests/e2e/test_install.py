"""What `cmake --install` and `cpack` make of the build under test."""
import gzip
import os
import re
import shlex
import subprocess

import pytest

from harness import BUILD, ROOT, run, vectors

pytestmark = pytest.mark.plain


def tool(*command, env=None, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300,
                          env={**os.environ, **(env or {})}, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the install, as nothing in it may know where it is."""
    directory = tmp_path_factory.mktemp("install")
    tool("cmake", "--install", BUILD, "--prefix", "/opt/assay", env={"DESTDIR": str(directory)})
    assert [str(path.relative_to(directory)) for path in directory.glob("*/*")] == ["opt/assay"]
    return (directory / "opt/assay").rename(directory / "moved")


def build_with_pkg_config(prefix, source, directory):
    folder = next(prefix.rglob("hashcore.pc")).parent
    flags = tool("pkg-config", "--cflags", "--libs", "hashcore-cl",
                 env={"PKG_CONFIG_PATH": str(folder)})
    tool("cc", "-std=c11", "-Wall", "-Wextra", "-Wconversion", "-Werror", source / "example.c",
         *shlex.split(flags), "-o", directory / "example")


def build_with_cmake(prefix, source, directory):
    tool("cmake", "-S", source, "-B", directory, f"-DCMAKE_PREFIX_PATH={prefix}")
    tool("cmake", "--build", directory)


@pytest.mark.parametrize("build", [build_with_pkg_config, build_with_cmake])
def test_the_example_builds_from_the_installed_tree(prefix, tmp_path, no_opencl, build):
    build(prefix, prefix / "share/doc/assay/docs/example", tmp_path)

    def hashes(vector, env=None):
        lines = tool(tmp_path / "example", vector["algo"], vector["input"], env=env).splitlines()
        return [line.split()[0] for line in lines]

    slow, quick = vectors("cn-0")[0], vectors("sha256d")[0]
    assert hashes(slow, no_opencl) == [slow["hash"]]
    assert hashes(quick) == [quick["hash"]] * 2


def test_headers_are_complete_and_in_a_folder_of_their_own(prefix):
    assert os.listdir(prefix / "include") == ["assay"]
    headers = prefix / "include/assay"
    wanted = {name for header in headers.rglob("*.h")
              for name in re.findall(r'#include "(.*?)"', header.read_text())}
    assert wanted and not [name for name in wanted if not (headers / name).exists()]


def test_the_library_files_do_not_point_into_the_checkout(prefix):
    files = [*prefix.rglob("*.pc"), *prefix.rglob("*.cmake")]
    assert files
    for file in files:
        assert str(ROOT) not in file.read_text() and str(BUILD) not in file.read_text(), file


def test_the_man_page_has_all_that_help_prints(prefix):
    source = gzip.decompress((prefix / "share/man/man1/assay.1.gz").read_bytes()).decode()
    tool("mandoc", "-T", "lint", input=source)
    page = re.sub(".\b", "", tool("mandoc", "-T", "ascii", "-O", "width=500", input=source))
    sections = dict(re.findall(r"^   assay (\w+)(.*?)(?=^ {0,3}\S)", page, re.S | re.M))
    commands = re.findall(r"^  (\w+)", run("--help").stdout, re.M)
    assert "serve" in commands and list(sections) == commands
    for command in commands:
        for option in run(command, "--help").stdout.splitlines()[1:]:
            assert " ".join(option.split()) in " ".join(sections[command].split())


def test_systemd_takes_the_unit(prefix, tmp_path):
    unit = prefix / "lib/systemd/system/assay.service"
    # systemd looks for a bare name only under /usr and /usr/local.
    here = tmp_path / unit.name
    here.write_text(re.sub(r"(Exec\w+=)assay", rf"\1{prefix}/bin/assay", unit.read_text()))
    # A key that it does not know is only a warning, so the text counts too.
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", here], text=True,
                          capture_output=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr
    tool("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_debian_packages_hold_the_program_and_the_libraries(tmp_path):
    tool("cpack", "-B", tmp_path, cwd=BUILD)
    for name in ["assay", "libhashcore-dev"]:
        tool("dpkg-deb", "--raw-extract", *tmp_path.glob(f"{name}_*.deb"), tmp_path / name)
    assert (tmp_path / "libhashcore-dev/usr/include/assay/hashcore/engine.h").exists()

    root = tmp_path / "assay"
    conffiles = (root / "DEBIAN/conffiles").read_text().split()
    assert conffiles == [f"/{path.relative_to(root)}" for path in root.glob("etc/*/*")]
    tool(root / "usr/bin/assay", "check", "--config", root / "etc/assay/assay.json")
    depends = re.search("^Depends: (.*)", (root / "DEBIAN/control").read_text(), re.M)[1]
    for library in ["libuv", "libhiredis", "librandomx", "libcurl", "libssl", "libopencl"]:
        assert library in depends
