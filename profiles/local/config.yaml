# One machine. To stay within some memory, add `--resources mem_mb=4000`.
cores: all
keep-going: true
