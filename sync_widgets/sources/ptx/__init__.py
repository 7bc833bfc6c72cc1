"""Works out from a kernel's PTX which memory it reads and writes. Needs no GPU."""
