"""Stands before an MCP server and refuses `initialize`, as one that speaks only the protocol of 2026-07-28 does."""

import json
import subprocess
import sys

with subprocess.Popen([sys.executable, sys.argv[1]], stdin=subprocess.PIPE, text=True, bufsize=1) as server:
    for line in sys.stdin:
        if (request := json.loads(line)).get("method") == "initialize":
            error = {"code": -32022, "message": "Unsupported protocol version", "data": {"supported": ["2026-07-28"]}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)
        else:
            server.stdin.write(line)
