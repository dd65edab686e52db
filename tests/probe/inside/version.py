import sys

print(list(sys.version_info[:2]))
