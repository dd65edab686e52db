import subprocess
import sys

SCRIPT = """
import os
from suture.lsp.stdio import claim_stdio
reader, writer = claim_stdio()
print("stray", flush=True)
os.system("echo child; cat")
writer.write(reader.read())
writer.flush()
"""


def test_stray_output_and_input_never_touch_the_protocol():
    done = subprocess.run([sys.executable, "-c", SCRIPT], input=b"message", capture_output=True)
    assert (done.stdout, done.stderr.split()) == (b"message", [b"stray", b"child"])
