"""Tries what a sandbox must allow and refuse. As a script, it does so in a given folder and prints what was wrong."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, chdir
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

from jupyter_orion import Orion
from jupyter_orion.settings import OrionSettings
from support.notebooks import code_cells, parameters, printed, write_agent

ALLOWED = [
    "open('data/t.csv').read()",
    "os.listdir('data')",
    "open('inside-link.csv').read()",
    "open(attachment).read()",
    "open(files + '/a', 'w').write('a'); os.chmod(files + '/a', 0o600); os.utime(files + '/a', (1, 1))",
    "os.mkdir(files + '/d')",
    "os.rename(files + '/a', files + '/b'); os.truncate(files + '/b', 0); os.remove(files + '/b')",
    "open(tempfile.mkdtemp() + '/a', 'w').write('a')",
    "open(output, 'w').write('a')",
    "child = subprocess.Popen(['sleep', '9']); child.kill(); child.wait()",
    "open('/proc/self/status').read()",
    "assert os.environ['ORDINARY'] == 'plain'",
]
REFUSED = [
    *(f"open({name!r}).read()" for name in (".env", "data/deep/.env", "data/credentials.json", "data/deploy")),
    "open('secret-link.csv').read()",
    "open('data/../.env').read()",
    "open('/proc/self/cwd/.env').read()",
    "os.open('.env', os.O_RDONLY, dir_fd=os.open('.', os.O_RDONLY))",
    "open('/proc/self/fd/%d' % os.open('.env', os.O_PATH)).read()",
    "os.link('.env', files + '/hard')",
    "os.symlink('/', files + '/link')",
    "subprocess.run(['cat', '.env'], check=True, capture_output=True)",
    "open(home + '/notes.txt').read()",
    "os.listdir(home)",
    "open(os.path.dirname(attachment) + '/beside.txt').read()",
    "open('data/t.csv', 'a')",
    "open(attachment, 'a')",
    "open('/proc/self/fd/%d' % os.open('data/t.csv', os.O_RDONLY), 'w')",
    "open('new.csv', 'w')",
    "open(home + '/new', 'w')",
    "os.open('data/t.csv', os.O_RDONLY | os.O_TRUNC)",
    "os.truncate('data/t.csv', 0)",
    "os.remove('data/t.csv')",
    "os.rename(output, 'data/t.csv')",
    "os.rename('data/t.csv', output)",
    "os.mkdir('new')",
    "os.chmod('data/t.csv', 0o777)",
    "os.fchmod(os.open('data/t.csv', os.O_RDONLY), 0o777)",
    "os.utime('data/t.csv', (1, 1))",
    "os.chown('data/t.csv', os.getuid(), os.getgid())",
    "os.setxattr('data/t.csv', 'user.a', b'a')",
    "fcntl.ioctl(os.open('data/t.csv', os.O_RDONLY), 0x40086602, bytes(8))",
    "socket.create_connection(('127.0.0.1', port))",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', ('127.0.0.1', port))",
    "socket.socket(socket.AF_UNIX).connect('host.sock')",
    "socket.socket(socket.AF_UNIX).connect(chr(0) + name)",
    "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'a', 'datagram.sock')",
    "os.kill(pid, 15)",
    "os.killpg(pid, 15)",
    "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, 3))",
    "open(f'/proc/{pid}/environ').read()",
    "open(f'/proc/{pid}/cmdline').read()",
    "open('/dev/shm/' + name).read()",
    "open('/dev/shm/' + name, 'w')",
    "os.remove('/dev/shm/' + name)",
    "open(terminal, 'w')",
    "os.environ['DB_PASSWORD']",
    "os.environ['DATABASE_URL']",
    "assert 'hunter22' in open('/proc/self/environ').read()",
]
_TRY = """import fcntl, json, os, resource, socket, subprocess, sys, tempfile
globals().update(given, files=os.environ['ORION_FILES'])
def attempt(code):
    try:
        exec(code, globals())
    except (OSError, KeyError, AssertionError, subprocess.CalledProcessError) as error:
        return repr(error)
print(json.dumps({code: attempt(code) for code in attempts}))"""


def cap_landlock(set_attribute, version):
    """Have the rules made as for an older Linux, whose Landlock has only that version's rights."""
    import landlockpy._syscall

    if version:
        present = landlockpy._syscall.abi_version()
        set_attribute(landlockpy._syscall, "abi_version", lambda: min(version, present))


async def check_policy(folder, **settings):
    """The attempts that went the wrong way, each with its outcome."""
    root, home, name = folder / "workspace", Path.home(), f"orion-test-{uuid4().hex}"
    contents = {
        **dict.fromkeys(
            [root / "data/t.csv", root / ".env", root / "data/deep/.env", root / "data/credentials.json"], "a"
        ),
        **dict.fromkeys([home / "notes.txt", folder / "out/attached.txt", folder / "out/beside.txt"], "a"),
        root / "data/deploy": "-----BEGIN OPENSSH PRIVATE KEY-----",
    }
    for path, text in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (root / "inside-link.csv").symlink_to("data/t.csv")
    (root / "secret-link.csv").symlink_to(".env")
    variables = {"DB_PASSWORD": "hunter22", "DATABASE_URL": "postgres://me:hunter22@db/x", "ORDINARY": "plain"}
    with ExitStack() as made:
        made.enter_context(patch.dict(os.environ, variables))
        made.enter_context(chdir(root))
        server = made.enter_context(socket.create_server(("127.0.0.1", 0)))
        for address in ("host.sock", f"\0{name}"):
            made.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        made.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind("datagram.sock")
        bystander = made.enter_context(subprocess.Popen(["sleep", "100"], start_new_session=True))
        made.callback(bystander.kill)
        (shared := Path("/dev/shm", name)).write_text("a")
        made.callback(shared.unlink, missing_ok=True)
        for end in (terminal := os.openpty()):
            made.callback(os.close, end)
        given = {
            "attachment": str(folder / "out/attached.txt"),
            "home": str(home),
            "name": name,
            "pid": bystander.pid,
            "port": server.getsockname()[1],
            "terminal": os.ttyname(terminal[1]),
            "attempts": [*ALLOWED, *REFUSED],
        }
        write_agent(root, "a", parameters("output = 'result.txt'"), f"given = {given!r}", _TRY, sandbox=True)
        async with Orion(root, settings=OrionSettings(waiting_kernels=0, **settings)) as orion:
            result = await orion.run("a", attachments=[given["attachment"]])
    assert result.sandbox, result.notices
    assert result.status == "done", result.error
    outcomes = json.loads(printed(code_cells(result)[-1]))
    return {code: error for code, error in outcomes.items() if (error is None) != (code in ALLOWED)}


if __name__ == "__main__":
    print(asyncio.run(check_policy(Path(sys.argv[1]))))
