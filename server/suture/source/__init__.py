"""Pure text: functions, basic blocks, splicing and diffs."""
