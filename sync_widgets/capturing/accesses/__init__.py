"""Raw log -> the bytes that each operation reads and writes. Pure, like the conversion."""
