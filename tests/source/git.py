import os
import subprocess


def git_apply(folder, diff):
    """Apply a diff with git, whatever the developer's own configuration says."""
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    data = diff if isinstance(diff, bytes) else diff.encode()
    done = subprocess.run(
        ["git", "apply"], input=data, cwd=folder, env=os.environ | alone, capture_output=True
    )
    assert done.returncode == 0, (done.stderr, diff)
